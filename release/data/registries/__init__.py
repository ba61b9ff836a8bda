"""Credential registries and exact single-subject lookups. Outside differential privacy."""
