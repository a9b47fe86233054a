"""The sections of the YAML file: each key with its default, bounds and description."""
