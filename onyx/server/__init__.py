"""The MCP server: one tool, and all that is particular to MCP's clients."""

import os

# Importing fastmcp would read a .env from whichever directory the client started us in.
os.environ["FASTMCP_ENV_FILE"] = ""
# Drawing a long traceback would hold up the event loop for minutes.
os.environ["FASTMCP_ENABLE_RICH_TRACEBACKS"] = "false"
# Onyx keeps nothing in fastmcp's store, and that store's type checks would double its import time.
os.environ["PY_KEY_VALUE_DISABLE_BEARTYPE"] = "true"
