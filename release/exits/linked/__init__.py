"""Several linked datasets, released as one package of synthetic tables."""
