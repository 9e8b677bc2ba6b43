"""The bundled registries, one folder each. Onyx loads every `Installer` that they define."""
