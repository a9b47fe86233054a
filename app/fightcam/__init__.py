"""Fight detection for Raspberry Pi cameras."""
