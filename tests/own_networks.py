"""Networks as a user would write them."""

from torch import nn

import plyground


def plain(game):
    return nn.Sequential(nn.Flatten(), nn.Linear(game.rows * game.columns * 2, 32), nn.ReLU(), nn.Linear(32, 1))


def smooth(game):
    """Its weights have the same names and shapes as `plain`'s."""
    return nn.Sequential(nn.Flatten(), nn.Linear(game.rows * game.columns * 2, 32), nn.Tanh(), nn.Linear(32, 1))


class Regularised(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.further_planes = plyground.further_planes(game)[::-1]
        inputs = game.rows * game.columns * (2 + len(self.further_planes))
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.Dropout(0.1), nn.Linear(16, 1)
        )

    def forward(self, planes):
        return self.layers(planes).squeeze()


class ByAction(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(18, 64), nn.ReLU(), nn.Linear(64, 9))

    def forward(self, observations):
        return self.layers(observations)
