"""The way in. The server, the commands and the library all run code through one `Service`."""
