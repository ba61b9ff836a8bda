"""Delivering what has been released to a table in a front database (前置库)."""
