"""From frames to scores, and from scores to episodes. Nothing here does I/O per frame."""
