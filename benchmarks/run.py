"""Runs benchmarks one after another, each in a process of its own. docs/benchmarks.md has the results."""

import argparse
import subprocess
import sys
from pathlib import Path

NAMES = [
    "two_minutes",
    "search_speed",
    "solvers",
    "waiting",
    "lab",
    "shipped",
    "ingredients",
    "torch_networks",
    "alphazero",
    "experiments",
    "env_speed",
    "page",
    "variants",
    "large_games",
    "patterns",
    "cores",
    "engine",
    "levels",
    "bulk",
    "against_old",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all if none is given")
parser.add_argument("--data", type=Path, help="the folder of public test sets")
parser.add_argument("--old", type=Path, help="a clone of another commit, for the parts that take one")
options = parser.parse_args()
if set(options.names) - set(NAMES):
    parser.error(f"choose from {', '.join(NAMES)}")
failed = []
for name in options.names or NAMES:
    print(f"\n== {name}", flush=True)
    data = [f"--{flag}={getattr(options, flag)}" for flag in ("data", "old") if getattr(options, flag)]
    if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *data]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
