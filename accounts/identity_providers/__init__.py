"""Logging in through, and binding to, the provincial identity system."""
