"""Players that are a user's Python code.

`py:MODULE:FACTORY` is any object with `act`. `kaggle:FILE` is a ConnectX submission, which is called as Kaggle calls
it, and held to Kaggle's rules.
"""

import contextlib
import copy
import inspect
import math
import os
import random
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.clock import awake_time
from ..core.errors import PlayerError, PlygroundError, one_line, quote
from ..core.user_code import import_named, stand_in
from ..games.game import Game
from ..games.position import Position, describe
from .player import ForfeitError, ask, call_user_code, check_turn

_MAX_BYTES = 100 << 20  # Kaggle's own limit
ACT_SECONDS = 2  # for each move
OVERAGE_SECONDS = 60  # for all that a game's moves take beyond that
_INSIST_SECONDS = 0.05  # between the interruptions of an agent that catches them
_shared_state = threading.RLock()  # `sys.path` and the global random generators


def _is_submission(function: Any) -> bool:
    if not inspect.isfunction(function):
        return False
    parameters = inspect.signature(function).parameters.values()
    needed = [one.name for one in parameters if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD]
    return len(needed) == 2 or needed in (["obs"], ["observation"])


class PythonBot:
    """Passes everything on to the user's player, and names it in errors."""

    def __init__(self, game: Game, name: str, target: str) -> None:
        self.game = game
        self.name = name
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
        clone = copy.copy(self)
        clone._player = player
        return clone

    def act(self, position: Position) -> int:
        check_turn(self.game, position)
        return ask(self._player, position, self.name)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self._player, attribute)


class _Struct(dict[str, Any]):
    """Kaggle's arguments, whose keys are attributes too."""

    def __init__(self, **entries: Any) -> None:
        super().__init__(entries)
        self.__dict__ = self


def submission_source(target: str) -> bytes:
    path = stand_in(target) or Path(os.path.expanduser(target))
    if not target or not path.is_file():
        raise PlygroundError(f"kaggle:FILE needs a submission's Python file, and there is none at {target!r}")
    if path.stat().st_size > _MAX_BYTES:
        raise PlygroundError(f"{target} is larger than the 100 MB that Kaggle takes")
    return path.read_bytes()


@contextlib.contextmanager
def _as_on_kaggle(folder: str, seed: int) -> Iterator[None]:
    """The file may import its neighbours. Its random draws follow from the seed, and leave the caller's alone."""
    with _shared_state:
        python_state = random.getstate()
        numpy_state = np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        sys.path.append(folder)
        try:
            yield
        finally:
            sys.path.remove(folder)
            random.setstate(python_state)
            np.random.set_state(numpy_state)


class _TimeIsUp(BaseException):
    """It passes through an agent's `except Exception`."""


@contextlib.contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Only the main thread can be interrupted, and not on Windows. Elsewhere, an agent is judged when it returns."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        if awake_time() - started >= seconds:  # The system's timer also counts the time for which we were paused.
            raise _TimeIsUp

    started = awake_time()
    wall_started = time.monotonic()
    handler = signal.signal(signal.SIGALRM, interrupt)
    delay, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _INSIST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if delay:  # The caller's own alarm goes on.
            signal.setitimer(signal.ITIMER_REAL, max(1e-6, delay - (time.monotonic() - wall_started)), interval)


class KaggleBot:
    """The agent is the last callable that the file defines. The file is run once a game, within its first move."""

    def __init__(self, game: Game, name: str, target: str) -> None:
        if game.family != "connect4":
            raise PlygroundError(f"a ConnectX submission plays connect4 and its variants, not {game.name}")
        self.game = game
        self.name = name
        self._file = target
        self._folder = os.path.dirname(os.path.abspath(os.path.expanduser(target)))
        try:
            self._code = compile(submission_source(target), target, "exec")
        except (SyntaxError, ValueError) as error:
            raise PlayerError(f"player {name} is not Python source: {one_line(error)}") from None
        self._names: dict[str, Any] = {}  # the file's variables in this game
        self.reset(random.SystemRandom().getrandbits(32))

    def __getstate__(self) -> dict[str, Any]:
        """A copy runs the file for itself."""
        return {**self.__dict__, "_agent": None, "_names": {}}

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._seeds = random.Random(seed)
        self._names.clear()  # They and their functions refer to each other, so a game's weights would linger.
        self._agent: Any = None
        self._overage = float(OVERAGE_SECONDS)

    def act(self, position: Position) -> int:
        """Raises `ForfeitError` wherever Kaggle would end the game as this agent's loss."""
        check_turn(self.game, position)
        allowed = ACT_SECONDS + self._overage
        with _as_on_kaggle(self._folder, self._seeds.getrandbits(32)):
            started = awake_time()
            try:
                with _interrupted_after(allowed):
                    answer = self._answer(position)
                seconds = awake_time() - started
            except _TimeIsUp:
                seconds = math.inf
        if seconds > allowed:
            limits = f"{ACT_SECONDS:g} s a move, and {OVERAGE_SECONDS:g} s more in a game"
            raise self._forfeit("it ran out of time", f"Kaggle allows {limits}", position)
        self._overage -= max(0.0, seconds - ACT_SECONDS)
        return self._column(answer, position)

    def _answer(self, position: Position) -> Any:
        if self._agent is None:
            self._names = {}
            self._run(position, exec, self._code, self._names)
            if not (callables := list(filter(callable, self._names.values()))):
                raise PlayerError(f"player {self.name} defines no function: it needs one such as agent(obs, config)")
            self._agent = callables[-1]
        arguments = self._arguments(position)
        taken = self._agent.__code__.co_argcount if hasattr(self._agent, "__code__") else len(arguments)
        return self._run(position, self._agent, *arguments[:taken])

    def _run(self, position: Position, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise self._forfeit("it failed", one_line(error), position) from error

    def _arguments(self, position: Position) -> tuple[_Struct, _Struct]:
        board = position.board().ravel()
        game = self.game
        observation = _Struct(
            remainingOverageTime=self._overage,
            step=int(np.count_nonzero(board)),
            board=(board % 3).tolist(),
            mark=position.to_move + 1,
        )
        limits = {"episodeSteps": 1000, "actTimeout": ACT_SECONDS, "runTimeout": 1200}
        obsolete = {"agentTimeout": OVERAGE_SECONDS, "timeout": ACT_SECONDS}
        sizes = {"columns": game.columns, "rows": game.rows, "inarow": len(game.lines[0])}
        return observation, _Struct(**limits, **sizes, **obsolete, __raw_path__=self._file)

    def _column(self, answer: Any, position: Position) -> int:
        column = 0 if answer is None else answer  # Kaggle's default action
        if isinstance(column, np.integer):
            raise self._forfeit("it returned a NumPy integer", "Kaggle takes only an int, so use int()", position)
        if not isinstance(column, int) or isinstance(column, bool) or not 0 <= column < self.game.columns:
            wanted = f"an int from 0 to {self.game.columns - 1}"
            raise self._forfeit("it returned no column", f"{quote(answer)} is not {wanted}", position)
        if column not in position.legal_actions():
            raise self._forfeit("it picked a full column", f"it returned {quote(answer)}", position)
        return int(column)

    def _forfeit(self, cause: str, details: str, position: Position) -> ForfeitError:
        return ForfeitError(self.name, cause, f"in {describe(position)}: {details}")
