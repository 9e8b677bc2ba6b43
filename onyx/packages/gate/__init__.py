"""The only way from any container to a registry. It refuses whatever it is not sure of."""
