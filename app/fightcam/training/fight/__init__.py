"""Training and evaluation of the fight detector."""
