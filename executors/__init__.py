"""The bundled languages, one folder each. Onyx loads every named `Executor` that they define."""

USUAL = "python"
"""The language of most calls. It is the first to get its image, and its sandboxes."""
