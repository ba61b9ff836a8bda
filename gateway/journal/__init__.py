"""What a restore must not forget, kept outside the database: charges, deletions and revocations."""
