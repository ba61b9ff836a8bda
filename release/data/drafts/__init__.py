"""The schema editor: from a bare spreadsheet to a dataset, with no JSON to write."""
