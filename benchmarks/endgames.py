"""What the Othello engine's move loses, and how far its value is from the truth. --old adds another checkout's."""

import functools
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
from against_old import HERE, importing_from
from common import main

import plyground

GAME = plyground.make_game("othello")
SPEC = "engine:time=0.25"
OWN_COUNT = 100
REFEREE = "engine:nodes=6000000"  # about twenty times the work

_CHOOSING = f"""
import json, sys, plyground
game = plyground.make_game("othello")
engine = plyground.load_player({SPEC!r}, game, seed=0)
views = [engine.choose(game.parse(line)) for line in json.load(sys.stdin)]
print(json.dumps([[view.action, view.value] for view in views]))
"""


def choices(checkout, lines):
    """Each position's (action, value), from the engine of that checkout."""
    with importing_from(checkout) as env:
        done = subprocess.run(
            [sys.executable, "-c", _CHOOSING], input=json.dumps(lines), env=env, stdout=subprocess.PIPE, text=True
        )
    return json.loads(done.stdout)


def compare(title, lines, checkouts, judge):
    """`judge` takes each position's chosen actions, and gives its best score and the scores of those actions."""
    with ThreadPoolExecutor(len(checkouts)) as pool:
        chosen = dict(zip(checkouts, pool.map(choices, checkouts.values(), [lines] * len(checkouts)), strict=True))
    truths = list(judge([{found[k][0] for found in chosen.values()} for k in range(len(lines))]))
    for name, found in chosen.items():
        pairs = list(zip(found, truths, strict=True))
        lost = np.array([best - scores[action] for (action, _), (best, scores) in pairs])
        error = np.mean([abs(value - best) for (_, value), (best, _) in pairs])
        print(
            f"{title}, {name}: {np.mean(lost < 1):.0%} best moves, {lost.mean():.2f} discs lost "
            f"(standard error {lost.std() / len(lost) ** 0.5:.2f}), a value that is off by {error:.2f}"
        )


def _hard(data, checkouts):
    rows = [line.split(";") for line in (data / "othello/hard-25.obf").read_text().splitlines() if line.strip()]
    truths = []
    for _, *moves in rows:
        named = (move.strip().split(":") for move in moves if move.strip()[:1].isalpha())
        scores = {GAME.parse_action(name): int(score) for name, score in named}
        truths.append((max(scores.values()), scores))
    compare(f"{len(rows)} hard problems, 25 empty squares", [row[0] for row in rows], checkouts, lambda _: truths)


def own_positions(count):
    """With 30 empty squares, from the shipped network's play after six random plies, where neither is far ahead."""
    network = plyground.load_player("dqn", GAME, seed=0)
    generator = random.Random(0)
    while count:
        position = GAME.start()
        while (position.board() == 0).sum() > 30 and not position.is_over:
            is_opening = len(position.moves) < 6
            position = position.play(
                generator.choice(position.legal_actions()) if is_opening else network.act(position)
            )
        if len(position.legal_actions()) > 2 and abs(network.analyze(position).value) < 0.6:
            count -= 1
            yield " ".join(map(GAME.action_name, position.moves))


def refereed(line, actions):
    position = GAME.parse(line)
    referee = plyground.load_player(REFEREE, GAME, seed=0)
    view = referee.choose(position)
    scores = {action: -referee.choose(position.play(action)).value for action in actions - {view.action}}
    scores[view.action] = view.value
    return max(scores.values()), scores


def _own(checkouts):
    """An exact solve would take minutes for each, so a far longer selective solve stands for the truth."""
    lines = list(own_positions(OWN_COUNT))
    with loky.ProcessPoolExecutor() as pool:
        compare(
            f"{len(lines)} of our own, 30 empty squares", lines, checkouts, functools.partial(pool.map, refereed, lines)
        )


def hard(data):
    _hard(data, {SPEC: HERE})


def against_old(data, old):
    checkouts = {SPEC: HERE, "the old engine": old}
    _hard(data, checkouts)
    _own(checkouts)


if __name__ == "__main__":
    main(hard, against_old)
