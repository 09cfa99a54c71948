"""The pattern network, torch networks, their checkpoints, and the players made from them."""
