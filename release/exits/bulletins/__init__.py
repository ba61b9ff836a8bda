"""Bulletins: publications of many tables, which the SQL engine makes together."""
