"""Files on their way into a sandbox and out of it."""
