"""Serving a team over Streamable HTTP. It needs the `http` extra."""
