"""Containers on Docker or Podman. lockdown.py holds the whole policy."""
