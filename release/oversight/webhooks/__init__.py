"""Tells partner systems when a decision or a publication is ready."""
