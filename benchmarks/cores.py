"""How well training shares its work. Two cores cannot show the speed of eight, so this measures what decides it."""

import statistics
import tempfile

import loky
import psutil
from common import main

import plyground

STEPS = {"connect4": 7_000_000, "othello": 4_000_000}
TURNS = 2


def seconds_of(game, threads):
    """With the envs of a default run, and one milestone, of which a default run has one in twelve seconds."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"seed": 1, "workers": 2, "envs": 2048, "milestones": 1}
        return plyground.train(game, steps=STEPS[game], threads=threads, out=folder, **settings).seconds


def two_against_one():
    """Two unrelated runs at once show what the machine's second core is worth at best."""
    with loky.ProcessPoolExecutor(2) as pool:
        for game in STEPS:
            alone = seconds_of(game, 1)
            shared, apart = [], []
            for _ in range(TURNS):
                shared.append(seconds_of(game, 2))
                apart.append(statistics.mean(pool.map(seconds_of, [game] * 2, [1] * 2)) / 2)
            share = statistics.median(theirs / ours for ours, theirs in zip(shared, apart, strict=True))
            print(
                f"{game}: two cores are {alone / statistics.median(shared):.2f} times as fast as one, and get "
                f"{share:.2f} of what two unrelated runs get"
            )


def busiest_thread():
    """From the first milestone to the last, so with scoring and saving."""

    def note(row, player):
        seen.append({thread.id: thread.user_time + thread.system_time for thread in psutil.Process().threads()})

    for game, steps in STEPS.items():
        seen = []
        with tempfile.TemporaryDirectory() as folder:
            plyground.train(game, steps=2 * steps, out=folder, callback=note, workers=8, threads=8, milestones=2)
        spent = [seconds - seen[0].get(thread, 0) for thread, seconds in seen[-1].items()]
        print(f"{game}, 8 workers on 8 threads: the busiest has {max(spent) / sum(spent):.1%} of the CPU time")


main(two_against_one, busiest_thread)
