"""Onyx as other frameworks expect a sandbox to be. Each module needs the extra of its name."""
