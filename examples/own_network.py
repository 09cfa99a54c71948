"""Train a network of your own. Run this file, or from this folder:

plyground train connect4 --network py:own_network:Net --out runs/own
plyground evaluate connect4 runs/own --network py:own_network:Net
"""

from torch import nn

import plyground


class Net(nn.Module):
    """It has one output, so it learns the value of a position for the side to move."""

    further_planes = ("playable", "own_threats", "other_threats")  # They follow the two planes of discs.

    def __init__(self, game):
        super().__init__()
        inputs = game.rows * game.columns * (2 + len(self.further_planes))
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, planes):
        return self.layers(planes)


if __name__ == "__main__":
    run = plyground.train("connect4", network=Net, steps=50_000, seed=0)
    print(f"Against random: {plyground.match('connect4', run.checkpoint, 'random', games=100, network=Net).score}")
