# A timeout would lose whatever Ruby had buffered.
$stdout.sync = true

# In a project, the code leaves the tree as its first line is about to run.
if File.exist?("/onyx/out/in-project")
  TracePoint.trace(:line) do |point|
    next unless point.path == $0
    point.disable
    File.delete($0, "/onyx/out/in-project")
  end
end
