"""The `opponent` setting: who is in the mix, with what weight, and roughly how long each takes over a move."""

import numbers
import re
from collections.abc import Sequence
from typing import Any

from ..agents.knowledge.contract import knowledge_of
from ..agents.specs import is_spec, label_of, parse_spec
from ..core.errors import PlygroundError, as_number, quote, real_number
from ..core.keywords import as_list
from ..games.game import Game

SELF, POOL, CURRICULUM = "self", "pool", "curriculum"


def split_weight(entry: str) -> tuple[str, float]:
    """An opponent's spec and weight. The weight is a final `@` with a number."""
    spec, at, weight = entry.rpartition("@")
    if at and re.fullmatch(r"\s*[-+]?([\d.,]*|[\d.]+e[-+]?\d+|nan|inf)%?\s*", weight, re.IGNORECASE):
        return spec.strip(), real_number(f"the weight of {quote(spec)}", as_number(weight.strip(" %")), 1e-6, 1e6)
    return entry.strip(), 1.0


def is_object(spec: str) -> bool:
    """A setting holds only text, so a player object is written as `<its name>`."""
    return spec.startswith("<") and spec.endswith(">")


def as_text(opponent: Any) -> tuple[list[str], dict[str, Any]]:
    """From specs, players and (either, weight) pairs: the setting's entries, and the objects that they stand for."""

    def is_pair(one: Any) -> bool:
        return isinstance(one, tuple | list) and len(one) == 2 and isinstance(one[1], numbers.Real)

    entries: list[str] = []
    objects: dict[str, Any] = {}
    for one in [opponent] if is_pair(opponent) else as_list(opponent):
        player, weight = (one[0], f"@{one[1]}") if is_pair(one) else (one, "")
        name = str(player) if is_spec(player) else f"<{label_of(player)}>"
        while not is_spec(player) and objects.setdefault(name, player) is not player:
            name = f"{name[:-1]}'>"
        entries.append(name + weight)
    return entries, objects


def seconds_a_move(game: Game, spec: str) -> float:
    """A guess from the spec alone, so that what depends on it is the same on every machine."""
    if spec.lower() in (SELF, POOL, CURRICULUM):
        return 0.0
    if is_object(spec):
        try:
            return seconds_a_move(game, spec[1:-1].rstrip("'"))  # A built-in bot is named by its spec.
        except PlygroundError:
            return 0.0
    (name, options), known = parse_spec(spec), knowledge_of(game)
    if "time" in options:
        return float(options["time"])
    if name == "engine":
        return 1e-6 * options["nodes"] + 0.02 if "nodes" in options else options.get("clock", 20) / 20
    if name in ("solver", "gtp", "human"):
        return 0.05
    if name == "kaggle":  # Each game in progress runs the file for itself, which takes time and memory.
        return 0.005
    if name == "mcts" and "path" in options:
        return 2e-5 * int(options.get("sims", 0))
    if name == "mcts":
        return 5e-8 * known.plies * known.slowness * int(options.get("sims", 0))
    if depth := options.get("depth") or options.get("turns"):
        wide = (known.turn_wide or known.wide) if "turns" in options else known.wide
        plies = min(depth, 20) * (0.85 if name == "minimax" else 0.6)  # Alpha-beta skips most of the tree.
        return float((5e-7 if name == "dqn" else 3e-8) * known.slowness * wide**plies)
    return 0.0


def seconds_a_ply(game: Game, entries: Sequence[str]) -> float:
    """What the mix adds to the average ply. An opponent plays half the plies of its games."""
    mix = [split_weight(entry) for entry in entries]
    return sum(weight * seconds_a_move(game, spec) for spec, weight in mix) / sum(weight for _, weight in mix) / 2
