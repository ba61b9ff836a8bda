"""Generated records, and the installation that shows them off."""
