"""Business systems that push rows, with a credential that reads nothing."""
