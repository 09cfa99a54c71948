"""The players of a piece of work, each loaded once in a process."""

import contextlib
from typing import Any

from ...agents.builders import RUNS_PROGRAMS
from ...agents.lineup import Forfeits, call_away, close_copy, copy_player
from ...agents.player import Player, close_player, is_batched
from ...agents.specs import PlayerLike, is_spec, label_of, load_one_of, load_player, parse_spec, spec_text
from ...core.keywords import as_list
from ...core.user_code import names_code
from ...games.game import Game


class Roster:
    """Tasks name players by key: a spec, or the label of an object that the caller gave."""

    def __init__(self, network: Any = None) -> None:
        """`network` is the user's own, for the checkpoints that need one."""
        self._network = network
        self._given: dict[str, Player] = {}
        self._loaded: dict[tuple[Game, str, int], Player] = {}
        self._copies: dict[str, Player] = {}  # of the objects that play against themselves
        self.forfeits = Forfeits()
        self._kinds: set[str] = set()
        # Every spec whose file or code the work may load, which a cluster's workers must be sent.
        self.specs = {spec for spec in as_list(network) if isinstance(spec, str) and names_code(spec)}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loaded": {}, "_copies": {}}

    def __enter__(self) -> "Roster":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def add(self, game: Game, player: PlayerLike) -> str:
        """Load a player now, so that a bad one fails before any work is done. Returns its key."""
        if is_spec(player):
            key = spec_text(player)  # type: ignore[arg-type]
            self._kinds.add(parse_spec(key).name)
            self.specs.add(key)
            self.get(game, key)
            return key
        key = f"<{label_of(player)}>"
        while self._given.get(key, player) is not player:
            key += "'"
        self._given[key] = load_player(player, game)
        self._kinds.add("object")
        call_away(self._given[key])  # It may be in the middle of a game in an environment or a run.
        return key

    def get(self, game: Game, key: str, copy: int = 0) -> Any:
        """A player that plays against itself needs a second `copy`, since a player may keep state."""
        if key in self._given:
            player = self._given[key]
            if not copy or is_batched(player) or not hasattr(player, "reset"):
                return player
            if key not in self._copies:
                self._copies[key] = copy_player(player)
            return self._copies[key]
        if (game, key, copy) not in self._loaded:
            self._loaded[game, key, copy] = load_one_of(key, game, self._network)
        return self._loaded[game, key, copy]

    @property
    def has_human(self) -> bool:
        return "human" in self._kinds

    @property
    def all_built_in(self) -> bool:
        return not self._kinds & {"human", "object", *RUNS_PROGRAMS}

    def close(self) -> None:
        """Close the players that were loaded here. Those that the caller gave stay the caller's."""
        with contextlib.ExitStack() as stack:
            for player in self._loaded.values():
                stack.callback(close_player, player)
            for twin in self._copies.values():
                stack.callback(close_copy, twin)
            self._loaded = {}
            self._copies = {}


def shown_name(key: str) -> str:
    return key[1:].replace(">", "", 1) if key.startswith("<") else key
