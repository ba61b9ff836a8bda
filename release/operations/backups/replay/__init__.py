"""Bringing an old database level with the journal. Every step can be run again."""
