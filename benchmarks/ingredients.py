"""What each ingredient of training is worth: runs of equal time that each change one thing."""

import tempfile
from pathlib import Path

from common import main

import plyground

SECONDS = 10
CHANGES = {
    "the defaults": {},
    "the defaults, another seed": {"seed": 2},
    "self-play alone": {"opponent": "self"},
    "minimax alone": {"opponent": "curriculum"},
    "a fifth against the pool": {"opponent": ["self@0.75", "pool@0.2", "curriculum@0.02", "random@0.03"]},
    "one-step targets": {"trace": 0},
    "no random openings": {"opening_plies": 0},
    "one core": {"threads": 1},
    "mlp": {"network": "mlp"},
    "conv": {"network": "conv"},
}


def compare(game, more):
    with tempfile.TemporaryDirectory() as folder:
        for number, (title, change) in enumerate((CHANGES | more).items()):
            run = plyground.train(game, minutes=SECONDS / 60, out=Path(folder, str(number)), **{"seed": 1, **change})
            games = 100 if "network" in change else 600
            default, search = plyground.evaluate(game, run.run, [Path(folder, "0"), "alphabeta:depth=4"], games).results
            print(
                f"{game}, {title}: {run.steps / run.seconds:,.0f}/s, {default.score:.2f} against the defaults, "
                f"{search.score:.2f} against depth 4"
            )


def connect4():
    compare("connect4", {})


def othello():
    compare("othello", {"wins and losses alone": {"margin_scale": 0}})


main(connect4, othello)
