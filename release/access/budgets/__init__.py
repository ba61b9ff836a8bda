"""Where a budget went, how long it will last, and raising it."""
