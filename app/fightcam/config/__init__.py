"""The YAML file: its schema, reading it and writing it."""
