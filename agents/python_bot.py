"""`py:module:factory`: a user's own player."""

import copy
import inspect
from typing import Any

from ..core.errors import PlayerError, PlygroundError, quote
from ..core.user_code import import_named
from ..games.game import Game
from ..games.position import Position
from .player import ask, call_user_code, check_turn


def _is_submission(function: Any) -> bool:
    if not inspect.isfunction(function):
        return False
    parameters = inspect.signature(function).parameters.values()
    needed = [one.name for one in parameters if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD]
    return len(needed) == 2 or needed in (["obs"], ["observation"])


class PythonBot:
    """Passes everything on to the user's player, and names it in errors."""

    def __init__(self, game: Game, name: str, target: str) -> None:
        self.game, self.name = game, name
        factory = import_named(f"py:{target}", "py:module:factory", PlayerError)
        if _is_submission(factory):
            raise PlygroundError(
                f"player {name} takes the arguments of a ConnectX submission, and a factory takes only the game: "
                f"play it as kaggle:{target.partition(':')[0].removesuffix('.py').replace('.', '/')}.py"
            )
        self._factory = factory
        self._player = self.new_player()

    def unwrapped(self) -> Any:
        return self._player

    def new_player(self) -> Any:
        player = call_user_code(self.name, "in its factory", self._factory, self.game)
        if not callable(getattr(player, "act", None)):
            raise PlygroundError(f"player {self.name}: the factory returned {quote(player)}, which has no act method")
        return player

    def with_player(self, player: Any) -> "PythonBot":
        twin = copy.copy(self)
        twin._player = player
        return twin

    def act(self, position: Position) -> int:
        check_turn(self.game, position)
        return ask(self._player, position, self.name)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self._player, attribute)
