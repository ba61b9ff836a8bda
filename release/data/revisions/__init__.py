"""Changing a dataset's schema, with an approver's consent."""
