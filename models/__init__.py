"""The shipped models, installed as `fightcam.models`."""
