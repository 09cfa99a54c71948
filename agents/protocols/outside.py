"""An outside engine as a player, whatever its protocol: its process, the lines that pass, and how it can fail."""

import collections
import contextlib
import os
import queue
import shlex
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import IO, Any

from ...core.clock import awake_time
from ...core.errors import PlayerError, PlygroundError, as_number, quote, real_number
from ...core.processes import OutsideProgram
from ...games.game import Game
from ...games.position import Position, describe, must_pass
from ..player import check_turn

_TIMEOUT_VARIABLE = "PLYGROUND_GTP_TIMEOUT"
_DEFAULT_TIMEOUT = "60"
_MAX_LINE = 4096


def command_words(command: str, posix: bool = os.name == "posix") -> list[str]:
    """On Windows a backslash is part of a path, and only double quotes group words."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if not posix:
        lexer.escape = ""
        lexer.quotes = '"'
    return list(lexer)


def _pump(stream: IO[str], deliver: Callable[[str], Any]) -> None:
    """Pass on each line, and then an empty string."""
    with contextlib.suppress(queue.Full), stream:
        for line in iter(lambda: stream.readline(_MAX_LINE), ""):
            deliver(line)
        deliver("")


class OutsideEngine:
    """A subclass speaks one protocol. Its constructor takes the game, the name and the rest of its spec."""

    def __init__(self, game: Game, name: str, target: str, command: str, example: str) -> None:
        self.game = game
        self.name = name
        self._target = target
        self._timeout = real_number(
            _TIMEOUT_VARIABLE, as_number(os.environ.get(_TIMEOUT_VARIABLE, _DEFAULT_TIMEOUT)), 0.01, 1e6
        )
        try:
            program = OutsideProgram(command_words(command))
        except IndexError:
            raise PlygroundError(f"{example.partition(':')[0]}: needs a command, as in '{example}'") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise PlayerError(f"cannot start the engine {quote(command)}: {cause}") from None
        self.process = program.child
        self._finish = weakref.finalize(self, program.end)
        self._parent = os.getpid()
        self._turn = threading.RLock()  # The engine has one board, so threads take turns.
        self._lines: queue.Queue[str] = queue.Queue(10_000)
        self._last_errors: collections.deque[str] = collections.deque(maxlen=2)
        for stream, deliver in (
            (self.process.stdout, self._lines.put_nowait),
            (self.process.stderr, self._last_errors.append),
        ):
            threading.Thread(target=_pump, args=(stream, deliver), daemon=True).start()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game, self.name, self._target)

    def reset(self, seed: int) -> None:
        if self._parent != os.getpid():  # A forked process has the same pipes, and must leave that engine alone.
            self._finish.detach()
            kind, arguments = self.__reduce__()
            kind.__init__(self, *arguments)
        with self._turn:
            self._begin_game(seed)

    def act(self, position: Position) -> int:
        """A forced pass is never asked for, since engines disagree about it."""
        check_turn(self.game, position)
        if must_pass(position):
            return position.legal_actions()[0]
        with self._turn:
            return self._choose(position)

    def close(self) -> None:
        if self._finish.alive:
            self._send("quit")
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
            self._finish()

    def _begin_game(self, seed: int) -> None:
        raise NotImplementedError

    def _choose(self, position: Position) -> int:
        raise NotImplementedError

    def _send(self, line: str) -> None:
        if not self._finish.alive:
            raise PlayerError(f"the engine {self.name} is no longer running")
        with contextlib.suppress(OSError):  # A dead engine shows at the next answer, as the end of its output.
            assert self.process.stdin is not None
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()

    def _answers_to(self, line: str) -> Iterator[str]:
        """Send a line, and give all that the engine prints from then on. It fails if the caller reads to the end."""
        self._send(line)
        deadline = awake_time() + self._timeout
        while awake_time() < deadline:
            try:
                answer = self._lines.get(timeout=0.1)
            except queue.Empty:
                continue
            if not answer:
                time.sleep(0.05)  # for its last words on stderr
                said = "".join(self._last_errors).strip()
                raise self._fail(f"exited before it answered '{line}'" + (f", saying {quote(said)}" if said else ""))
            yield answer
        raise self._fail(f"did not answer '{line}' within {self._timeout:g} s (set {_TIMEOUT_VARIABLE} to allow more)")

    def _checked(self, position: Position, answer: str, read: Callable[[str], int]) -> int:
        """The legal action that the engine's answer names."""
        try:
            action = read(answer)
            position.play(action)
        except PlygroundError as error:
            raise self._fail(f"played the illegal move {quote(answer)} in {describe(position)}: {error}") from None
        return action

    def _fail(self, what: str) -> PlayerError:
        self._finish()
        return PlayerError(f"the engine {self.name} {what}")
