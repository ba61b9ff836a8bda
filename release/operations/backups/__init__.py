"""Backups, and restoring one without handing back what was spent, deleted or revoked since."""
