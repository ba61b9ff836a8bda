"""Each person's and organization's record of work."""
