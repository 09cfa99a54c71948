"""The evaluation tools: two jobs against one, agreement with GRhino, and reading many games."""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from common import GRHINO, PLYGROUND, command, main

import plyground
from plyground.games.formats import othello as wthor
from plyground.games.formats.game_files import read_games

OTHELLO = plyground.make_game("othello")


def jobs():
    words = ("match", "othello", "alphabeta:depth=6", "alphabeta:depth=5", "--games", 5000, "--jobs")
    command("match", "othello", "alphabeta:depth=1", "random", "--games", 2)  # to compile
    (one, alone, _), (two, together, _) = command(*words, 1), command(*words, 2)
    assert one == two
    print(
        f"one job {alone:.1f} s, two jobs {together:.1f} s: {alone / together:.2f} times as fast, with the same result"
    )


def grhino_agreement():
    if GRHINO is None:
        return print("grhino_agreement: skipped, as GRhino is not installed")
    engine, ours, passes = (
        plyground.load_player(f"gtp:{GRHINO} -b 0 -l 1", OTHELLO),
        plyground.load_player("mcts:sims=30", OTHELLO, 0),
        0,
    )
    for number in range(100):
        position = OTHELLO.start()
        while not position.is_over:  # Each side checks the other's moves, and raises at one that it takes for illegal.
            position = position.play((engine, ours)[(position.to_move + number) % 2].act(position))
        engine.show(position)
        lead = 2 * wthor.black_score(position) - 64
        expected, answer = f"{'B' if lead > 0 else 'W'}+{abs(lead)}" if lead else "0", engine.command("final_score")
        assert answer == expected, (position, answer)
        passes += position.moves.count(64)
    engine.close()
    print(f"100 games against GRhino, with {passes} forced passes: every move and final score agreed")


def many_games(data):
    source = data / "othello/WTH_1977.wtb"
    games = source.read_bytes()[16:]
    finals = [stored.final for stored in read_games(OTHELLO, source)]
    matching = sum(final.is_over and wthor.black_score(final) == games[68 * k + 6] for k, final in enumerate(finals))
    print(f"{source.name}: {matching} of {len(finals)} games replay to their recorded scores")
    # A small parent measures the memory, since a child's peak starts at its parent's.
    measure = (
        "import resource, subprocess, sys, time; t = time.time(); "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(f'{time.time() - t:.1f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB')"
    )
    with tempfile.TemporaryDirectory() as folder:
        for count in (10_000, 100_000):
            path = Path(folder, "many.wtb")
            path.write_bytes(struct.pack("<4xI8x", count) + (games * (count // len(finals) + 1))[: 68 * count])
            print(f"review of {count:,} games: ", end="", flush=True)
            subprocess.run(
                [sys.executable, "-c", measure, *PLYGROUND, "review", "othello", path, "--worst", "0", "--json"],
                check=True,
            )


main(jobs, grhino_agreement, many_games)
