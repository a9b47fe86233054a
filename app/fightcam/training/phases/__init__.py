"""Training and measuring the phases model."""
