"""The supervisor of all cameras: reloading, control, status."""
