# A timeout would lose whatever Ruby had buffered.
$stdout.sync = true
