"""Overlays, masks, pictures and the one H.264 encoder."""
