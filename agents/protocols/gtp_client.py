"""`gtp:COMMAND`: an outside Othello engine, spoken to in the Go Text Protocol. Its process never outlives ours."""

import collections
import contextlib
import os
import queue
import shlex
import subprocess
import threading
import time
import weakref
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from ...core.clock import awake_time
from ...core.errors import PlayerError, PlygroundError, ResignedError, quote, real_number
from ...core.processes import OutsideProgram
from ...games.bitboards import PASS
from ...games.game import Game
from ...games.position import Position, describe, rewind
from ..player import check_turn

GTP_GAME = "othello"
COLOURS = ("black", "white")
_TIMEOUT_VARIABLE = "PLYGROUND_GTP_TIMEOUT"
_DEFAULT_TIMEOUT = 60.0
_MAX_LINE = 4096


class Response(NamedTuple):
    accepted: bool
    text: str


def _timeout() -> float:
    text = os.environ.get(_TIMEOUT_VARIABLE, str(_DEFAULT_TIMEOUT))
    with contextlib.suppress(ValueError):
        text = float(text)  # type: ignore[assignment]
    return real_number(_TIMEOUT_VARIABLE, text, 0.01, 1e6)


def _pump(stream: IO[str], deliver: Callable[[str], Any]) -> None:
    """Pass on each line, and then an empty string."""
    with contextlib.suppress(queue.Full), stream:
        for line in iter(lambda: stream.readline(_MAX_LINE), ""):
            deliver(line)
        deliver("")


class GtpEngine:
    """Passes are never sent or asked for: engines disagree about them, and each move names its colour anyway."""

    def __init__(self, game: Game, name: str, command: str) -> None:
        if game.name != GTP_GAME:
            raise PlygroundError(f"gtp: engines play {GTP_GAME} only, not {game.name}")
        self.game = game
        self.name = name
        self._command = command
        self._timeout = _timeout()
        try:
            process = OutsideProgram(command_words(command))
        except IndexError:
            raise PlygroundError("gtp: needs a command, as in 'gtp:gtp-rhino -l 2'") from None
        except (OSError, ValueError) as error:
            raise PlayerError(
                f"cannot start the engine {quote(command)}: {getattr(error, 'strerror', error)}"
            ) from None
        self._process = process.child
        self._finish = weakref.finalize(self, process.end)
        self._parent = os.getpid()
        self._turn = threading.RLock()  # The engine has one board, so threads take turns.
        self._lines: queue.Queue[str] = queue.Queue(10_000)
        self._last_errors: collections.deque[str] = collections.deque(maxlen=2)
        for stream, deliver in (
            (self._process.stdout, self._lines.put_nowait),
            (self._process.stderr, self._last_errors.append),
        ):
            threading.Thread(target=_pump, args=(stream, deliver), daemon=True).start()
        self._sent: list[tuple[int, int]] | None = None  # (seat, action) on the engine's board; None if unknown
        self.command("boardsize 8")
        self._takes_seed = self._exchange("known_command set_random_seed") == Response(True, "true")

    def __reduce__(self) -> tuple[Any, ...]:
        return GtpEngine, (self.game, self.name, self._command)

    def reset(self, seed: int) -> None:
        if self._parent != os.getpid():  # A forked process has the same pipes, and must leave that engine alone.
            self._finish.detach()
            GtpEngine.__init__(self, self.game, self.name, self._command)
        with self._turn:
            self._sent = None
            if self._takes_seed:
                self._exchange(f"set_random_seed {seed}")

    def act(self, position: Position) -> int:
        check_turn(self.game, position)
        if position.legal_actions() == [PASS]:
            return PASS
        with self._turn:
            return self._generate_move(position)

    def _generate_move(self, position: Position) -> int:
        self.show(position)
        answer = self.command(f"genmove {COLOURS[position.to_move]}")
        if answer.lower() == "resign":
            self._sent = None
            raise ResignedError(f"the engine {self.name} resigned in {describe(position)}")
        try:
            action = self.game.parse_action(answer)
            position.play(action)
        except PlygroundError as error:
            raise self._fail(f"played the illegal move {quote(answer)} in {describe(position)}: {error}") from None
        assert self._sent is not None
        self._sent.append((position.to_move, action))
        return action

    def show(self, position: Position) -> None:
        """Bring the engine's board to this position."""
        if rewind(position, 0) != self.game.start():
            raise PlygroundError(f"{self.name} needs the game's moves from its start: GTP cannot set up a board")
        moves = [(ply % 2, action) for ply, action in enumerate(position.moves) if action != PASS]
        if self._sent is None or moves[: len(self._sent)] != self._sent:
            self.command("clear_board")
            self._sent = []
        for seat, action in moves[len(self._sent) :]:
            self.command(f"play {COLOURS[seat]} {self.game.action_name(action)}")
        self._sent = moves

    def command(self, line: str) -> str:
        accepted, answer = self._exchange(line)
        if not accepted:
            raise self._fail(f"refused '{line}': {quote(answer)}")
        return answer

    def close(self) -> None:
        if self._finish.alive:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._send("quit")
                self._process.wait(1)
            self._finish()

    def _send(self, line: str) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(line + "\n")
        self._process.stdin.flush()

    def _exchange(self, line: str) -> Response:
        """Only the answer's first line is kept. Anything else that the engine prints is passed over."""
        if not self._finish.alive:
            raise PlayerError(f"the engine {self.name} is no longer running")
        with contextlib.suppress(OSError):  # A dead engine shows below, as the end of its output.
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
            if answer[0] in "=?":
                return Response(answer[0] == "=", answer[1:].strip())
        raise self._fail(f"did not answer '{line}' within {self._timeout:g} s (set {_TIMEOUT_VARIABLE} to allow more)")

    def _fail(self, what: str) -> PlayerError:
        self._finish()
        return PlayerError(f"the engine {self.name} {what}")


def command_words(command: str, posix: bool = os.name == "posix") -> list[str]:
    """On Windows a backslash is part of a path, and only double quotes group words."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if not posix:
        lexer.escape = ""
        lexer.quotes = '"'
    return list(lexer)
