"""The shipped networks. Each row with search has plain alpha-beta at the same depth beside it."""

import random

from bitbully import BitBully, Board
from common import GRHINO, main, scored

import plyground


def mistakes(data):
    for spec in ("dqn", "dqn:depth=8", "alphabeta:depth=8"):
        result = plyground.suite("connect4", spec, data / "connect4/move-scores.tsv")
        print(f"connect4 {spec}: {result.mistakes} mistakes in {result.positions:,} positions, {result.rate:.2%}")


def game_against(perfect, player, generator):
    """The last position of a game in which BitBully moves second, and draws among its best moves."""
    position = plyground.make_game("connect4").start()
    while not position.is_over:
        if position.to_move == 0:
            action = player.act(position)
        else:
            scores = perfect.score_all_moves(Board(list(position.moves)))
            action = generator.choice([one for one in sorted(scores) if scores[one] == max(scores.values())])
        position = position.play(action)
    return position


def perfect_play():
    perfect = BitBully()
    for spec in ("dqn", "dqn:depth=8", "alphabeta:depth=8"):
        player = plyground.load_player(spec, "connect4", seed=0)
        generator = random.Random(0)
        finals = [game_against(perfect, player, generator) for _ in range(200)]
        wins = sum(final.winner == 0 for final in finals)
        distinct = len({final.moves for final in finals})
        print(f"connect4 {spec}, moving first against BitBully: won {wins} of 200 ({distinct} distinct)")


def bots():
    for game, depth, games in (
        ("connect4", 8, 1000),
        ("othello", 6, 400),
        ("fourline", 4, 1000),
        ("tictactoe", 9, 1000),
    ):
        print(
            f"{game} dqn, alphabeta:depth={depth}:",
            scored(plyground.match(game, "dqn", f"alphabeta:depth={depth}", games, jobs=0)),
        )
        print(f"{game} dqn, random:", scored(plyground.match(game, "dqn", "random", 10_000, opening_plies=0, jobs=0)))


def against_grhino(level, specs, games):
    if GRHINO is None:
        return print(f"GRhino level {level}: skipped, as it is not installed")
    for spec in specs:
        print(
            f"othello {spec}, GRhino level {level}:",
            scored(plyground.match("othello", spec, f"gtp:{GRHINO} -b 0 -l {level}", games, jobs=2)),
        )


def grhino():
    against_grhino(3, ["dqn"], 600)
    against_grhino(4, ["dqn:depth=6", "alphabeta:depth=6"], 40)


main(mistakes, perfect_play, bots, grhino)
