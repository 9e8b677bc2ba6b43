"""The conversation with a container: driver.sh inside, and its counterpart on the host."""
