"""How well training shares its work. Two cores cannot show the speed of eight, so this measures what decides it."""

import tempfile
from pathlib import Path

from common import command, main, scored

import plyground


def two_against_one():
    for game, steps in (("connect4", 3_000_000), ("othello", 1_200_000)):
        seconds = {1: 0.0, 2: 0.0}
        for threads in (1, 2, 2, 1):
            with tempfile.TemporaryDirectory() as folder:
                run = plyground.train(
                    game, steps=steps, seed=1, workers=2, envs=1024, milestones=1, threads=threads, out=folder
                )
            seconds[threads] += run.seconds
        print(f"{game}: two cores are {seconds[1] / seconds[2]:.2f} times as fast as one")


def cpu_ticks():
    """By thread, from Linux's /proc."""
    fields = {
        task.name: (task / "stat").read_text().rpartition(") ")[2].split() for task in Path("/proc/self/task").iterdir()
    }
    return {thread: int(stat[11]) + int(stat[12]) for thread, stat in fields.items()}


def busiest_thread():
    for game, steps in (("connect4", 4_000_000), ("othello", 2_000_000)):
        seen = []
        with tempfile.TemporaryDirectory() as folder:
            settings = {"workers": 8, "threads": 8, "envs": 4096, "milestones": 3}
            plyground.train(
                game, steps=steps, out=folder, callback=lambda *_, seen=seen: seen.append(cpu_ticks()), **settings
            )
        spent = [ticks - seen[0].get(thread, 0) for thread, ticks in seen[-1].items()]
        print(f"{game}, 8 workers on 8 threads: the busiest has {max(spent) / sum(spent):.1%} of the CPU time")


def memory():
    with tempfile.TemporaryDirectory() as folder:
        flags = ("--threads", 8, "--set", "workers=8", "--set", "envs=4096", "--steps", 600_000, "--out", folder)
        print(f"othello, 8 workers: {command('train', 'othello', *flags)[2]:.0f} MB at the peak")


def strength_for_each_ply():
    for game, steps in (("connect4", 32_000_000), ("othello", 16_000_000)):
        with tempfile.TemporaryDirectory() as many, tempfile.TemporaryDirectory() as one:
            plyground.train(game, steps=steps, seed=1, workers=8, out=many)
            plyground.train(game, steps=steps // 2, seed=1, workers=1, out=one)
            print(
                f"{game}, 8 workers against 1 with half the plies:",
                scored(plyground.match(game, many, one, 4000, opening_plies=6, jobs=2)),
            )


main(two_against_one, busiest_thread, memory, strength_for_each_ply)
