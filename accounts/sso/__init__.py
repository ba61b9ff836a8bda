"""The department's business systems sign their users in here."""
