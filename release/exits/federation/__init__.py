"""Training across parties that keep their rows."""
