"""Questions answered at once, with error bars, and charged to the budget."""
