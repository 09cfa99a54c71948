"""What each platform is asked. `make check-platforms` runs this there, in a folder that they all share.

`visit.py answer NAME` writes NAME/answers.json, and leaves a stopped run of each main game.
`visit.py resume NAME OTHER...` plays with the others' checkpoints, and finishes copies of their runs.
"""

import contextlib
import hashlib
import json
import random
import shutil
import signal
import sys
from pathlib import Path

import plyground

MAIN_GAMES = {"connect4": 20, "othello": 16}  # with the empty squares from which they are solved
OTHER_GAMES = ("tictactoe", "othello:size=10", "gomoku", "checkers")
STEPS = 40_000  # Under qemu, a ply takes hundreds of times as long.


def random_games(game, count):
    for seed in range(count):
        generator = random.Random(seed)
        positions = [game.start()]
        while not positions[-1].is_over:
            positions.append(positions[-1].play(generator.choice(positions[-1].legal_actions())))
        yield positions


def rules_digest(game):
    digest = hashlib.sha256()
    for positions in random_games(game, 20):
        for position in positions:
            digest.update(position.board().tobytes() + repr((position.legal_actions(), position.winner)).encode())
    return digest.hexdigest()


def values(player, game):
    positions = [position for positions in random_games(game, 5) for position in positions[:-1]]
    return [value for position in positions for value in player.analyze(position).action_values.values()]


def solutions(game, empty):
    solver = plyground.load_player("solver", game)
    late = (one for positions in random_games(game, 40) for one in positions if (one.board() == 0).sum() == empty)
    return [solver.score(position) for position in late]


def stop_half_way(row, player):
    if row["steps"] >= STEPS / 2:
        signal.raise_signal(signal.SIGINT)


def answer(name):
    exact = {f"rules of {one}": rules_digest(plyground.make_game(one)) for one in (*MAIN_GAMES, *OTHER_GAMES)}
    close = {}
    for one, empty in MAIN_GAMES.items():
        game = plyground.make_game(one)
        exact[f"solver at {one}"] = solutions(game, empty)
        close[f"shipped network at {one}"] = values(plyground.load_player("dqn", game), game)
        with contextlib.suppress(KeyboardInterrupt):
            plyground.train(
                game, steps=STEPS, seed=0, milestones=2, score_games=8, out=f"{name}/{one}", callback=stop_half_way
            )
            raise AssertionError("the run was not stopped")
        close[f"own checkpoint at {one}"] = values(plyground.load_player(f"{name}/{one}", game), game)
    Path(name, "answers.json").write_text(json.dumps({"exact": exact, "close": close}))


def resume(name, *others):
    for other in others:
        answers = json.loads(Path(other, "answers.json").read_text())
        for one in MAIN_GAMES:
            game = plyground.make_game(one)
            here = values(plyground.load_player(f"{other}/{one}", game), game)
            gap = max(abs(a - b) for a, b in zip(here, answers["close"][f"own checkpoint at {one}"], strict=True))
            copy = shutil.copytree(f"{other}/{one}", f"{name}/{one}-from-{other}")
            run = plyground.train(game, resume=copy, callback=lambda row, player: None)
            score = plyground.match(game, run, "random", games=100).score
            print(f"{other}'s {one} on {name}: values within {gap:.1e}; resumed, it scores {score:.2f} against random")
            assert gap < 1e-4 and run.steps == STEPS and score > 0.7


if __name__ == "__main__":
    {"answer": answer, "resume": resume}[sys.argv[1]](*sys.argv[2:])
