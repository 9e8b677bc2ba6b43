"""The MCP server: one tool, over a runner."""

import os

# Importing fastmcp would read a .env from whichever directory the client started us in.
os.environ["FASTMCP_ENV_FILE"] = ""
