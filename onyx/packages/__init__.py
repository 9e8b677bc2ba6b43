"""Registry packages: fetched apart from any code, cached, and lent to programs read-only."""
