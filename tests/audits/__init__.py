"""Audits of the noise that protects people. docs/privacy/noise-audits.md explains them."""
