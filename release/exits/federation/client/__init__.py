"""A party's own side of a run. No Django, no database server and no keys."""
