"""Violent shots in edited video, after Safadi and Quenot (2011). Needs the `shots` extra."""
