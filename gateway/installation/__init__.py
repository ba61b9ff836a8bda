"""The installation's own row, and email that waits to be sent."""
