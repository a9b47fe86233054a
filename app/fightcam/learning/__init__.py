"""Fits the detector to one site from its own peaks and the owner's marks, with NumPy alone."""
