"""Releases of rows: requested, approved and charged, computed, reviewed, downloaded."""
