"""Runs benchmarks one after another, each in a process of its own. docs/benchmarks.md has the results."""

import argparse
import subprocess
import sys
from pathlib import Path

NAMES = [
    "two_minutes",
    "shipped",
    "search_speed",
    "solvers",
    "endgames",
    "cores",
    "further_games",
    "env_speed",
    "ladder",
    "open_dqn",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all if none is given")
parser.add_argument("--data", type=Path, help="the folder of public test sets")
options = parser.parse_args()
if set(options.names) - set(NAMES):
    parser.error(f"choose from {', '.join(NAMES)}")
flags = [f"--data={options.data}"] if options.data else []
failed = []
for name in options.names or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *flags]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
