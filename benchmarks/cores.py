"""How well training shares its work. Two cores cannot show the speed of eight, so this measures what decides it."""

import tempfile
from pathlib import Path

import loky
from common import command, main, scored

import plyground


def seconds_of(game, steps, threads):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"seed": 1, "workers": 2, "envs": 1024, "milestones": 1}
        return plyground.train(game, steps=steps, threads=threads, out=folder, **settings).seconds


def two_against_one():
    """Two unrelated runs at once show what the machine's second core is worth at best."""
    with loky.ProcessPoolExecutor(2) as pool:
        for game, steps in (("connect4", 5_000_000), ("othello", 3_000_000)):
            one = two = apart = 0.0
            for _ in range(2):
                one, two = one + seconds_of(game, steps, 1), two + seconds_of(game, steps, 2)
                apart += sum(pool.map(seconds_of, [game] * 2, [steps] * 2, [1] * 2)) / 4
            print(f"{game}: two cores are {one / two:.2f} times as fast as one; unrelated runs get {one / apart:.2f}")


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
