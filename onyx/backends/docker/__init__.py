"""Containers on a Docker engine. lockdown.py holds the whole policy."""
