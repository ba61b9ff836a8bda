"""Large files for callers to download: built once by a worker, kept encrypted, and sent in parts."""
