"""Speed measurements that `fightcam bench` and `make bench` share."""
