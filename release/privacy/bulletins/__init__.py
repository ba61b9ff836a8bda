"""Bulletins: many titled tables that are measured, and paid for, together."""
