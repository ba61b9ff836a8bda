"""Carrying out a deletion. Every step can be run again, or at once, so a crash anywhere loses nothing."""
