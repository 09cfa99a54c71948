"""What each ingredient of training is worth: an experiment whose arms each change one thing."""

import tempfile

from common import main

import plyground

CHANGES = [
    {},
    {"opponent": "self"},
    {"opponent": "curriculum"},
    {"opponent": ["self@0.75", "pool@0.2", "curriculum@0.02", "random@0.03"]},
    {"trace": 0},
    {"opening_plies": 0},
]


def compare(game, steps, more):
    with tempfile.TemporaryDirectory() as folder:
        options = {"steps": steps, "seeds": 5, "games": 600, "milestones": 4, "score_games": 32, "jobs": 0}
        result = plyground.experiment(game, config=CHANGES + more, out=folder, **options)
    for arm, change in zip(result.arms, [None, *result.comparisons], strict=True):
        difference = (
            "" if change is None else "; {:+.3f} ({:+.3f} to {:+.3f})".format(change.difference, *change.interval)
        )
        print("{}, {}: {:.3f} ({:.3f}-{:.3f}){}".format(game, arm.name, arm.mean, *arm.interval, difference))


def connect4():
    compare("connect4", 1_000_000, [])


def othello():
    compare("othello", 500_000, [{"margin_scale": 0}])


main(connect4, othello)
