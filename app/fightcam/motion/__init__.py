"""Motion measurements: the native kernels, their NumPy reference and window features."""
