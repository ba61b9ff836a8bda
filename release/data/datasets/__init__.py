"""Datasets, their versions and their encrypted snapshots."""
