#!/bin/sh
# Runs the official MCP conformance scenarios that fit any server, then the Inspector's CLI.
# Both need Node 22. The other scenarios call for fixture tools, and Onyx has one tool only.
set -eu

log=$(mktemp)
# The conformance suite cannot send a credential.
.venv/bin/onyx serve --http 127.0.0.1:0 --no-auth 2>"$log" &
trap 'kill $!; rm "$log"' EXIT
until port=$(sed -n 's/.*"port": \([0-9]*\).*/\1/p' "$log") && [ -n "$port" ]; do
  kill -0 $!
  sleep 0.5
done
url=http://127.0.0.1:$port/mcp

for scenario in server-initialize ping tools-list dns-rebinding-protection; do
  npx --yes @modelcontextprotocol/conformance server --url "$url" --scenario $scenario
done
npx --yes @modelcontextprotocol/inspector --cli "$url" --transport http --method tools/call \
  --tool-name run_code --tool-arg language=python --tool-arg 'code=print(6 * 7)' | grep -F '"42\n"'
