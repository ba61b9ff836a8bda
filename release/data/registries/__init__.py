"""Credential registries: who holds which appointment or certificate, and from when to when."""
