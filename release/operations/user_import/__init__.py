"""Importing accounts and password digests from an old system's export."""
