"""`py:module:factory`: a user's own player."""

import importlib
import os
import sys
from typing import Any

from ..core.errors import PlygroundError, quote
from ..games.game import Game, Position
from .player import ask, call_user_code, check_turn


class PythonBot:
    """Passes everything on to the user's player, and names it in errors."""

    def __init__(self, game: Game, name: str, target: str) -> None:
        self.game, self.name = game, name
        module_name, _, factory_name = (part.strip() for part in target.partition(":"))
        module_name = module_name.removesuffix(".py")
        if not module_name or not factory_name:
            raise PlygroundError(f"{quote(name)} must have the form py:module:factory")
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())  # Last, so that a stray file here cannot stand in for a library.
        importlib.invalidate_caches()
        module = call_user_code(name, "to import", importlib.import_module, module_name)
        if not callable(getattr(module, factory_name, None)):
            raise PlygroundError(f"player {name}: module {module_name} has no function or class {quote(factory_name)}")
        self._player = call_user_code(name, "in its factory", getattr(module, factory_name), game)
        if not callable(getattr(self._player, "act", None)):
            raise PlygroundError(f"player {name}: the factory returned {quote(self._player)}, which has no act method")

    def act(self, position: Position) -> int:
        check_turn(self.game, position)
        return ask(self._player, position, self.name)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self._player, attribute)
