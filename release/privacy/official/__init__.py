"""Official tables: exact figures, with the cells that would expose a unit hidden. Not DP."""
