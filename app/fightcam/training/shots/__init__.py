"""Training and measuring the model behind `fightcam shots`."""
