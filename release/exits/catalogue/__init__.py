"""What the catalogue says of each dataset and registry, and on what terms it is shared."""
