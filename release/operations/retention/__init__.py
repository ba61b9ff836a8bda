"""Removing what has outlived its use. Records of disclosure, charges and assessments are never touched."""
