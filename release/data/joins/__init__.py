"""Views: a dataset joined to a public code table, or to another dataset about the same units."""
