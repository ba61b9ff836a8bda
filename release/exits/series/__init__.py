"""Standing publications: an approved plan that makes a new edition from each new version."""
