"""Who may look up which credential or draw on which dataset, for what, and until when."""
