"""Checks that the engine, the lock-down and each language really work."""
