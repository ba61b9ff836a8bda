"""What a person or firm sees of their own data, and can do about it."""
