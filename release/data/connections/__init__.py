"""Other systems' databases, each set up by one administrator and confirmed by another."""
