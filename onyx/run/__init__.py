"""A run's life, from request to result. Nothing here knows of MCP or of Docker."""
