"""Where frames come from: the Pi camera, USB, RTSP, files and the simulated scene."""
