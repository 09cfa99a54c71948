"""What each step from the textbook's DQN to our default is worth. docs/ladder.md has the results."""

import itertools
import tempfile
from pathlib import Path

from common import main

import plyground
from plyground.experiments.results import Sample, difference_interval
from plyground.experiments.runs import read_result

RUNGS = sorted((Path(__file__).parent.parent / "examples/ladder").glob("*.toml"))
OPTIONS = {
    "minutes": 0.25,
    "seeds": 5,
    "against": [f"alphabeta:depth={depth}" for depth in (1, 2, 4)],
    "games": 200,
    "milestones": 1,
    "score_games": 2,
    "jobs": 0,
}
# Each changes one thing in the textbook's DQN.
INGREDIENTS = [
    {"n_step": 3},
    {"priority": 0.6},
    {"target_period": 1024},
    {"target_period": 65536},
    {"epsilon_fraction": 0.03},
]


def measured(game, config, **settings):
    """For each arm: its result, its plies a second, and its scores as a sample."""
    with tempfile.TemporaryDirectory() as folder:
        for arm in plyground.experiment(game, config=config, out=folder, **OPTIONS, **settings).arms:
            runs = [read_result(Path(run)) for run in arm.runs]
            speed = sum(run.steps for run in runs) / sum(run.seconds for run in runs)
            yield arm, speed, Sample(arm.scores, sum(run.variance for run in runs) / len(runs))


def show(game, arm, speed, sample, baseline):
    """The difference has the interval that an experiment of those two arms alone would give."""
    line = "{}, {}: {:,.0f} plies a second, {:.3f} ({:.3f} to {:.3f})".format(
        game, Path(arm.name).name, speed, arm.mean, *arm.interval
    )
    if baseline is not None:
        interval = difference_interval(sample, baseline, 1)
        line += "; {:+.3f} ({:+.3f} to {:+.3f})".format(sample.mean - baseline.mean, *interval)
    print(line)


def climb(game):
    rungs = list(measured(game, RUNGS))
    show(game, *rungs[0], None)
    for below, rung in itertools.pairwise(rungs):
        show(game, *rung, below[2])
    return rungs[0][2]


def connect4():
    textbook = climb("connect4")
    for found in measured("connect4", INGREDIENTS, preset="textbook", envs=256):
        show("connect4", *found, textbook)


def othello():
    climb("othello")


main(connect4, othello)
