"""Data that is already public, or about nobody, and so is served without noise."""
