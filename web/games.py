"""The games that a request may name: every built-in one, and the user's own that the command line gave."""

from collections.abc import Iterable, Sequence

from ..core.errors import PlygroundError, quote
from ..games.game import Game
from ..games.registry import GAMES, built_in_named, make_game


class Games:
    def __init__(self, specs: Sequence[str]) -> None:
        self._listed = {game.name: game for game in map(make_game, [*specs, *GAMES])}

    def named(self, name: str) -> Game:
        game = self._listed.get(name) or built_in_named(name)
        if game is None:
            raise PlygroundError(f"{quote(name)} is not a game of this server: start it with --game")
        return game

    def listing(self, further: Iterable[object]) -> list[Game]:
        """With the built-in variants among `further`, which are the games of checkpoints and of a link."""
        variants = (game for game in map(built_in_named, further) if game is not None)
        return list(dict.fromkeys([*self._listed.values(), *variants]))
