"""What the default two minutes learn at the games that have no shipped network. The network plays with no search."""

import os
import shutil
import tempfile
from pathlib import Path

from common import command, main, scored

import plyground

GNU_GO = shutil.which("gnugo", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
SEEDS = (1, 2, 3)


def trained(game, seed, folder, *flags):
    run = command("train", game, "--seed", seed, "--out", folder, *flags)
    print(f"{' '.join([game, *flags])}, seed {seed}: {run.output['steps']:,} plies, {run.megabytes:.0f} MB")
    return folder


def report(game, player, opponent, games):
    print(f"  against {opponent}:", scored(plyground.match(game, player, opponent, games, jobs=0)))


def against(game, opponent, games, *flags):
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            report(game, trained(game, seed, folder, *flags), opponent, games)


def checkers():
    against("checkers", "alphabeta:depth=4", 400)


def go():
    against("go", f"gtp:{GNU_GO} --mode gtp --chinese-rules --capture-all-dead --level 1", 100)


def gomoku():
    against("gomoku", "alphabeta:depth=2,eval=threats", 200)


def othello():
    against("othello:size=10", "mcts:sims=1000", 100)


def alphazero():
    for game in ("go", "hex"):
        against(game, "random", 200, "--algorithm", "alphazero")


def alphazero_and_the_dqn():
    for game in ("go", "hex"):
        with tempfile.TemporaryDirectory() as folder:
            dqn = trained(game, 1, Path(folder, "dqn"))
            zero = trained(game, 1, Path(folder, "zero"), "--algorithm", "alphazero")
            report(game, zero, dqn, 200)
            report(game, f"mcts:sims=200,path={zero}", dqn, 100)


def folder_of_games():
    """The peak memory of making a dataset from a folder of SGF files."""
    game = plyground.make_game("go")
    player = plyground.load_player("random", game, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(10_000):
            position = game.start()
            nodes = ""
            while len(position.moves) < 50 and (action := player.act(position)) != game.pass_action:
                nodes += f";{'BW'[position.to_move]}[{'abcdefghi'[action % 9]}{'abcdefghi'[action // 9]}]"
                position = position.play(action)
            Path(folder, f"{number}.sgf").write_text(f"(;SZ[9]RE[B+R]{nodes})", encoding="utf-8")
            if number + 1 in (1000, 10_000):
                with tempfile.TemporaryDirectory() as out:
                    run = command("dataset", "go", Path(out, "games.npz"), "--from", folder)
                print(f"{run.output['games']:,} files: {run.megabytes:.0f} MB")


if __name__ == "__main__":
    main(checkers, go, gomoku, othello, alphazero, alphazero_and_the_dqn, folder_of_games)
