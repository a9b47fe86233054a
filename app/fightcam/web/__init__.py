"""The page for aiming, tuning and reviewing the camera."""
