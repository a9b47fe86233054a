"""One camera: its capture, picture checks, loop and arming."""
