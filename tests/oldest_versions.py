"""Prints the lowest version of each direct dependency, for pip, less the packages that the arguments name."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
LOWEST = dict(match.groups() for line in project["dependencies"] if (match := re.match(r"([\w-]+)>=([\d.]+)", line)))
assert LOWEST.keys() == {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}, "each needs a lower end"

if __name__ == "__main__":
    print(*(f"{name}=={version}" for name, version in LOWEST.items() if name not in sys.argv[1:]))
