"""Executors joined with their settings, and the registry that finds them."""
