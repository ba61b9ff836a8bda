"""Audits of the noise that protects people. docs/noise-audits.md explains them."""
