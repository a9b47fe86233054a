"""The running camera: its loop, arming and health."""
