# A timeout would lose whatever Ruby had buffered.
$stdout.sync = true

# In a project, the code leaves the tree. Ruby has opened it by now.
File.delete($0, "/onyx/out/in-project") if File.exist?("/onyx/out/in-project")
