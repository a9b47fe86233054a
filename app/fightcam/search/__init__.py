"""Searching recordings: `scan`, its report, and the Python API."""
