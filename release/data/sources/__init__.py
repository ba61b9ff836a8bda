"""Datasets, registries and archives that follow a table or a query in another system's database."""
