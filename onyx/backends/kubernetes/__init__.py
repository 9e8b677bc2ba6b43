"""Sandboxes as single-use pods. lockdown.py holds the policy. It needs the `kubernetes` extra."""
