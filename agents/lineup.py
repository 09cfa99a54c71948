"""A player for each of several games that are in progress at once, so that it plays every one as it would in a match.

A player has a memory if it has `reset`, or once it is seen to change itself as it moves. The first game then gets the
player that was given, and every other game a copy.
"""

import collections
import contextlib
import copy
import logging
import math
import random
import subprocess
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.errors import PlayerError, ResignedError, one_line
from ..core.kernels.bits import derive_seed
from ..games.game import Game
from ..games.position import Position
from .player import Bot, ForfeitError, Player, ask, close_player, player_name, reset_player
from .programs import KaggleBot, PythonBot
from .protocols.outside import OutsideEngine

_MOST_PROCESSES = 16  # that the copies of one player may start
_MOST_PARTS = 2000  # of a player, that are looked at
_MOST_ENTRIES = 400  # in a container that is looked into
_MOVES_WATCHED = 200  # after which a player that has not changed is taken to have no memory
_REMEDY = (
    "Play one game at a time (in training, with envs=1), or name it as py:MODULE:FACTORY with a factory that makes a "
    "new player each time. A player that keeps nothing between its moves needs no reset, and is then never copied"
)

_Route = tuple[Any, ...]  # the attributes and keys that lead from a player to a part of it


class UncopyableError(PlayerError):
    """A player with a memory is wanted in more games than it has copies for."""


def _is_torch_module(part: object) -> bool:
    return "torch" in sys.modules and isinstance(part, sys.modules["torch"].nn.Module)


def _parts(player: object) -> Iterator[tuple[_Route, Any]]:
    """The player and what it holds, the nearest first."""
    waiting: collections.deque[tuple[_Route, Any]] = collections.deque([((), player)])
    opened: set[int] = set()
    for _ in range(_MOST_PARTS):
        if not waiting:
            return
        path, part = waiting.popleft()
        yield path, part
        is_sealed = isinstance(part, Bot | OutsideEngine | Game | Position | type | types.ModuleType | logging.Logger)
        if is_sealed or id(part) in opened or _is_torch_module(part):
            continue
        opened.add(id(part))
        inner = part if isinstance(part, dict | list | tuple | collections.deque) else getattr(part, "__dict__", {})
        if len(inner) <= _MOST_ENTRIES:
            entries = inner.items() if isinstance(inner, dict) else enumerate(inner)
            waiting.extend(((*path, key), value) for key, value in entries)


def _snapshot(player: object) -> dict[_Route, object]:
    """What a memory would change. A dictionary that only grows is a cache, and so its size is left out."""
    snapshot: dict[_Route, object] = {}
    for path, part in _parts(player):
        if isinstance(part, list | tuple | set | collections.deque):
            snapshot[path] = len(part)
        elif isinstance(part, np.ndarray) and part.size <= _MOST_ENTRIES:
            snapshot[path] = part.tobytes()
        elif isinstance(part, int | float | str | bytes | np.generic):
            snapshot[path] = str(part)
        else:
            snapshot[path] = id(part)
    return snapshot


def _is_engine(player: object) -> bool:
    """An engine is too large to copy for every game, but it can take up any game from its position."""
    return isinstance(player, Bot | OutsideEngine)


def _most_copies(player: object) -> float:
    """How many there may be, the player included, before they take too many processes or too much memory."""
    most = math.inf
    for _, part in _parts(player):
        if isinstance(part, OutsideEngine | subprocess.Popen):
            most = min(most, _MOST_PROCESSES)
        elif isinstance(part, Bot):
            most = min(most, part.most_copies)
    return most


def _holds_weights(player: object) -> bool:
    return any(isinstance(part, Bot) or _is_torch_module(part) for _, part in _parts(player))


def _deep_copy(player: Any) -> Any:
    """The copy has the same weights as the player, so it is small, and keeps up with a network that is learning."""
    ready: dict[int, Any] = {}
    for _, part in _parts(player):
        if isinstance(part, Game | Position):
            ready[id(part)] = part
        elif isinstance(part, Bot):
            ready[id(part)] = copy.copy(part)
        elif _is_torch_module(part):
            ready |= {id(tensor): tensor for tensor in part.state_dict(keep_vars=True).values()}
        elif isinstance(part, types.FunctionType) and any(c.cell_contents is player for c in part.__closure__ or ()):
            raise TypeError(f"its function {part.__name__} would go on using the original")
    clone = copy.deepcopy(player, ready)
    if _shares_memory(clone, player):
        raise TypeError("its memory is not in the object")
    return clone


def _shares_memory(clone: Any, player: Any) -> bool:
    return bool(clone.act == player.act or (hasattr(clone, "reset") and clone.reset == player.reset))


def _another(player: Any) -> Any:
    """A factory makes a truer player than copying does, but it would load the same weights again."""
    if _is_engine(player) or isinstance(player, KaggleBot):
        return copy.copy(player)
    if not isinstance(player, PythonBot):
        return _deep_copy(player)
    if _holds_weights(player):
        with contextlib.suppress(Exception):
            return player.with_player(_deep_copy(player.unwrapped()))
    made = player.new_player()
    return player.with_player(_deep_copy(made) if _shares_memory(made, player.unwrapped()) else made)


def copy_player(player: Any) -> Any:
    """The same player with a memory of its own. Raises `UncopyableError`."""
    try:
        return _another(player)
    except PlayerError:
        raise
    except Exception as error:
        raise UncopyableError(
            f"player {player_name(player)} has a memory, so each game in progress needs its own, but it cannot be "
            f"copied ({one_line(error)}). {_REMEDY}"
        ) from error


def close_copy(clone: Player) -> None:
    """Whatever a copy of a caller's object refers to, such as a folder, is still the caller's."""
    if isinstance(clone, OutsideEngine | PythonBot):
        close_player(clone)


def _reseed(clone: object, player: object, seed: int) -> None:
    """Seed a copy's generators anew. If its `reset` leaves them alone, all copies would draw the same numbers."""
    shared = {id(part) for _, part in _parts(player)}
    for number, (_, part) in enumerate(_parts(clone)):
        if id(part) in shared:
            continue
        if isinstance(part, random.Random | np.random.RandomState):
            part.seed(derive_seed(seed, number) % 2**32)
        elif isinstance(part, np.random.Generator):
            part.bit_generator.state = type(part.bit_generator)(derive_seed(seed, number) % 2**32).state


class Forfeits:
    """Notes of the games that players forfeit: one for each cause, however many games it costs."""

    def __init__(self) -> None:
        self._noted: set[tuple[str, str]] = set()

    def note(self, error: ForfeitError) -> None:
        if (error.player, error.cause) not in self._noted:
            self._noted.add((error.player, error.cause))
            logging.getLogger("plyground").warning("%s. It loses every game in which it does so.", error)


@dataclass
class _GameInProgress:
    """One game that a player is playing."""

    seed: int
    asked: list[Position] = field(default_factory=list)  # where it has moved so far
    player: Player | None = None  # whose memory is of this game


_games_in_progress: "weakref.WeakValueDictionary[int, _GameInProgress]" = (
    weakref.WeakValueDictionary()
)  # by `_identity`


def _identity(player: object) -> int:
    """A factory may give the same object every time."""
    return id(player.unwrapped() if isinstance(player, PythonBot) else player)


def call_away(player: Player) -> None:
    """Take a player out of the game that it has in a lineup, which will bring it back to that game when it is due."""
    if (sitting := _games_in_progress.pop(_identity(player), None)) is not None:
        sitting.player = None


class Lineup:
    """One opponent's players, by board. Lineups that were given the same object never use it for two games at once."""

    def __init__(self, player: Player, boards: int = 1) -> None:
        """A player that cannot play on so many boards is refused now. It stays the caller's to close."""
        self._given = player
        self._has_reset = hasattr(player, "reset")
        self._most = _most_copies(player)
        self._games: dict[int, _GameInProgress] = {}
        self._players: dict[int, Player] = {}
        self._spare: list[Player] = []
        self._watched = 0
        self._forfeits = Forfeits()
        if self._has_reset and boards > 1 and not _is_engine(player):
            self._check_room(boards)
            self._spare.append(copy_player(player))

    def __getstate__(self) -> dict[str, Any]:
        """A copy finds players of its own, and brings each up to its game."""
        games = {board: _GameInProgress(game.seed, list(game.asked)) for board, game in self._games.items()}
        return {**self.__dict__, "_games": games, "_players": {}, "_spare": []}

    def begin(self, board: int, seed: int, asked: Iterable[Position] = ()) -> None:
        """Start a game. If it is under way already, `asked` are the positions in which this opponent has moved."""
        last = self._games.get(board)
        if last is not None and last.player is not None:
            call_away(last.player)
        self._games[board] = _GameInProgress(seed, list(asked))
        if self._has_reset or board in self._players:
            try:
                player = self._player_for(board)
            except UncopyableError:
                player = self._given  # The other game may be over. If it goes on, it is refused at its next move.
            self._seat(player, self._games[board])

    def ask(self, board: int, position: Position) -> int:
        """Raises `ResignedError` if the player resigns or forfeits."""
        game = self._games[board]
        try:
            action = self._ask_shared(board, position) if self._is_shared(board) else self._ask_own(board, position)
        except ForfeitError as error:
            self._forfeits.note(error)
            raise
        game.asked.append(position)
        return action

    def close(self) -> None:
        copies = [player for player in (*self._players.values(), *self._spare) if player is not self._given]
        self._games.clear()
        self._players.clear()
        self._spare.clear()
        with contextlib.ExitStack() as stack:
            for clone in copies:
                stack.callback(close_copy, clone)

    def _is_shared(self, board: int) -> bool:
        return not self._has_reset and board not in self._players and _identity(self._given) not in _games_in_progress

    def _ask_shared(self, board: int, position: Position) -> int:
        """If the move shows that the player has a memory, this board keeps the player."""
        if self._watched >= _MOVES_WATCHED:
            return ask(self._given, position)
        self._watched += 1
        before = _snapshot(self._given)
        action = ask(self._given, position)
        if any(before.get(path, now) != now for path, now in _snapshot(self._given).items()):
            self._players[board] = self._games[board].player = self._given
            _games_in_progress[_identity(self._given)] = self._games[board]
        return action

    def _ask_own(self, board: int, position: Position) -> int:
        game = self._games[board]
        if game.player is None:
            try:
                self._seat(self._player_for(board), game)
            except UncopyableError:
                if self._has_reset:
                    raise
                self._players[board] = game.player = self._given  # It has not said that it has a memory.
        assert game.player is not None
        return ask(game.player, position)

    def _player_for(self, board: int) -> Player:
        place = int(board % self._most) if _is_engine(self._given) else board
        player = self._players.get(place)
        if player is None and not any(one is self._given for one in self._players.values()):
            player = self._given
        holder = _games_in_progress.get(_identity(player))
        is_elsewhere = holder is not None and not any(holder is game for game in self._games.values())
        if player is None or is_elsewhere:
            self._check_room(len(self._players) + (place not in self._players))
            player = self._spare.pop() if self._spare else copy_player(self._given)
            _reseed(player, self._given, self._games[board].seed)
        self._players[place] = player
        return player

    def _check_room(self, games: int) -> None:
        if games > self._most:
            raise UncopyableError(
                f"player {player_name(self._given)} has a memory and an engine or a process of its own, so it plays at "
                f"most {self._most} games at once, not {games}: use fewer boards (in training, a smaller envs)"
            )

    def _seat(self, player: Player, game: _GameInProgress) -> None:
        """A player that joins a game late is asked for its earlier moves again, which gives it their memory."""
        call_away(player)
        reset_player(player, game.seed)
        if self._has_reset and not _is_engine(player):
            for position in game.asked:
                with contextlib.suppress(ResignedError):
                    ask(player, position)
        game.player = player
        _games_in_progress[_identity(player)] = game
