"""Training and evaluation. Needs the `train` extra; the camera never imports it."""
