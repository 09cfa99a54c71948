"""How a user's game behaves, as digests that a checkpoint keeps, so that it is never played under other rules.

They come from a fixed set of random games and not from the code, so a tidier or quicker version has the same ones.
Stored files hold them, so neither the games nor what is read of them may ever change.
"""

import functools
import hashlib
from typing import Any, NamedTuple

import numpy as np

from ...games.batches import Turns, play_out
from ...games.game import Game
from ...games.position import state_of
from ..knowledge.contract import knowledge_of, plane_words
from .inputs import planes_of

_CELLS = 30_000  # The games are as many as make this many cells, so a large board gets fewer.
_MOST_GAMES = 2000


class Behaviour(NamedTuple):
    rules: str  # of the boards, the legal actions, the turns and the results
    planes: list[str]  # of each plane that a network can read, up to the last one that is ever set


@functools.cache
def behaviour_of(game: Game) -> Behaviour:
    count = min(_MOST_GAMES, _CELLS // game.squares.size)
    rules = hashlib.sha256()
    planes = [hashlib.sha256() for _ in range(knowledge_of(game).plane_count)]
    is_set = np.zeros(len(planes), bool)

    def choose(turns: Turns) -> np.ndarray:
        observations, masks = game.observe(turns.states)
        for seen in (observations, np.packbits(masks), turns.sides.astype(np.int8)):
            rules.update(seen.tobytes())
        words = planes_of(game, turns.states).reshape(len(masks), len(planes), plane_words(game))
        is_set[words.any(axis=(0, 2))] = True
        for number, plane in enumerate(planes):
            plane.update(words[:, number].tobytes())
        draws = np.frombuffer(hashlib.shake_128(str(turns.ply).encode()).digest(4 * count), "<u4")
        legal, facts = game.survey(turns.states)
        return np.asarray(legal[np.arange(len(legal)), draws[turns.games] % facts[:, 0]], np.int64)

    results = play_out(game, state_of(game.start()).repeat(count, axis=0), choose)
    rules.update(results.astype(np.int8).tobytes())
    in_use = np.flatnonzero(is_set).max(initial=-1) + 1
    return Behaviour(rules.hexdigest()[:16], [plane.hexdigest()[:8] for plane in planes[:in_use]])


def stored_behaviour(game: Game, reads_planes: bool) -> dict[str, Any]:
    """The entries of a header. A built-in game needs none."""
    if not game.is_users:
        return {}
    behaviour = behaviour_of(game)
    return {"rules": behaviour.rules, "planes": behaviour.planes if reads_planes else []}


def changed_part(game: Game, header: dict[str, Any]) -> str | None:
    """What differs from when the header was stored: "rules", "planes" or nothing. Planes may be added at the end."""
    if "rules" not in header or not game.is_users:
        return None
    behaviour = behaviour_of(game)
    if header["rules"] != behaviour.rules:
        return "rules"
    planes = header.get("planes")
    return None if isinstance(planes, list) and behaviour.planes[: len(planes)] == planes else "planes"
