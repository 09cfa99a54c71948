"""The solvers on the public test sets: every score must be exact, and Connect4 is timed beside BitBully."""

import time

import psutil
from common import ffo_problems, main, pons_problems

import plyground


def solving_time(solve, position, score):
    started = time.perf_counter()
    found = solve(position)
    seconds = time.perf_counter() - started
    assert found == score, (position, found, score)
    return seconds


def othello_threads(data):
    """Each problem is solved by both in turn, from an empty table."""
    game = plyground.make_game("othello")
    seconds = {1: 0.0, 2: 0.0}
    for line, score in ffo_problems(data / "othello/fforum-40-59.obf")[:10]:
        for threads in seconds:
            solver = plyground.load_player(f"solver:threads={threads}", game)
            seconds[threads] += solving_time(solver.score, game.parse(line), score)
    print(
        f"FFO 40-49: {seconds[1]:.1f} s on one thread, {seconds[2]:.1f} s on two: {seconds[1] / seconds[2]:.2f} times"
    )


def othello_hardest(data):
    """On every core. This takes far longer than the other parts together."""
    game = plyground.make_game("othello")
    solver = plyground.load_player(f"solver:threads={psutil.cpu_count()}", game)
    for number, (line, score) in enumerate(ffo_problems(data / "othello/fforum-40-59.obf")[10:], start=50):
        print(f"FFO {number}: exact in {solving_time(solver.score, game.parse(line), score):.0f} s")


def connect4_speed(data):
    from bitbully import BitBully, Board

    game = plyground.make_game("connect4")
    for name in ("Test_L2_R1", "Test_L2_R2", "Test_L1_R1"):
        # Both start each set with an empty table that is already in memory, and keep it through the set.
        solver = plyground.load_player("solver", game)
        peers = [BitBully(opening_book=None) for _ in range(2)]
        ours = mtdf = null_window = 0
        for moves, score in pons_problems(data / "connect4" / name):
            position = game.parse(moves)
            ours += solving_time(solver.score, position, score)
            mtdf += solving_time(peers[0].mtdf, Board(list(position.moves)), score)
            null_window += solving_time(peers[1].null_window, Board(list(position.moves)), score)
        print(
            f"{name}: all exact in {ours:.3f} s; BitBully {mtdf:.3f} s by MTD(f), {null_window:.3f} s by null windows; "
            f"{min(mtdf, null_window) / ours:.1f} times as fast as the better"
        )


def solve_all(title, name, listed):
    game = plyground.make_game(name)
    solver = plyground.load_player("solver", game)
    seconds = sum(solving_time(solver.score, game.parse(line), score) for line, score in listed)
    print(f"{title}: all {len(listed)} exact in {seconds:.1f} s")


def connect4_scores(data):
    for name, every in (("Test_L3_R1", 1), ("Test_L1_R2", 1), ("Test_L1_R3", 50)):
        solve_all(name, "connect4", pons_problems(data / "connect4" / name)[::every])


def othello_scores(data):
    solve_all("FFO 1-19", "othello", ffo_problems(data / "othello/fforum-1-19.obf"))
    solve_all("FFO 40-44", "othello", ffo_problems(data / "othello/fforum-40-59.obf")[:5])


main(connect4_speed, connect4_scores, othello_scores, othello_threads, othello_hardest)
