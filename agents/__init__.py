"""Players: random, search bots, Q-networks, and the checkpoint format."""
