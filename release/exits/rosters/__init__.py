"""Exact lists of the people who have consented to be on them."""
