"""Any player as an Othello engine that speaks version 2 of NBoard's protocol.

It finishes a search before it reads the next command, which the protocol allows. The protocol has no errors, so a
command that cannot be followed is answered on the window's status line.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import TextIO

from ...core.clock import awake_time
from ...core.errors import PlygroundError, as_number, whole_number
from ...core.text import printable
from ...games.formats.records import PlayedGame
from ...games.formats.sgf import Properties, read_sgf
from ...games.formats.sgf_othello import replay_othello
from ...games.game import Game
from ...games.othello.rules import black_margin
from ...games.position import Position, play_written, rewind
from ..engine.planning import Clock
from ..engine.player import Engine
from ..player import Analysis, Analyst, Player, analysis_of, ask, check_gives_values, ranked_actions
from .nboard_client import move_word, read_move
from .serving import command_lines, offer_clock

_MAX_LINE = 16_384  # A whole game, with a value and a time for each move, has about 2,000 characters.


def _seconds(text: str) -> float | None:
    """GGF writes a time as seconds, as minutes:seconds or as hours:minutes:seconds."""
    if not re.fullmatch(r"\d{1,9}(:\d{1,9}){0,2}(\.\d*)?", text.strip()):
        return None
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _time_taken(move: str) -> float:
    """A move is written as square/value/time."""
    parts = move.split("/")
    return (len(parts) > 2 and _seconds(parts[2])) or 0.0


def _time_left(properties: Properties, colour: str) -> float | None:
    facts = dict(properties)
    start = _seconds(facts.get(f"T{colour}", facts.get("TI", "")).partition("/")[0])
    return start - sum(_time_taken(move) for name, move in properties if name == colour) if start else None


class NBoardServer:
    def __init__(self, game: Game, player: Player, name: str) -> None:
        self._game = game
        self._player = player
        self._position: Position | None = game.start()  # None after a game or a move that could not be followed
        self._time_left: list[float | None] = [None, None]
        self._commands: dict[str, Callable[[str], Iterator[str] | list[str] | None]] = {
            "nboard": lambda version: [f"set myname {name}"],
            "set game": self._set_game,
            "move": self._move,
            "go": self._go,
            "hint": self._hint,
            "analyze": self._analyze,
            "ping": lambda number: [f"pong {number}"],
            "learn": lambda _: ["learned"],
        }

    def serve(self, commands: TextIO, answers: TextIO) -> None:
        for line, _ in command_lines(commands, _MAX_LINE):
            parts = re.fullmatch(r"(?i)(set\s+\S+|\S+)\s*(.*)", line)
            command = " ".join(parts[1].lower().split()) if parts else ""
            if command == "quit":
                return
            if parts and command in self._commands:  # The protocol says to ignore any other.
                for answer in self._answers(command, parts[2]):
                    answers.write(printable(answer) + "\n")
                    answers.flush()

    def _answers(self, command: str, argument: str) -> Iterator[str]:
        try:
            yield from self._commands[command](argument) or ()
        except PlygroundError as error:
            yield f"status {command}: {error}"

    def _current(self) -> Position:
        if self._position is None:
            raise PlygroundError("the game is not known, so start another")
        return self._position

    def _set_game(self, text: str) -> None:
        def replay(properties: Properties) -> PlayedGame:
            self._time_left = [_time_left(properties, colour) for colour in "BW"]
            return replay_othello(self._game, properties)

        self._position = None
        _, found = next(read_sgf(text, replay), (0, None))
        if not isinstance(found, PlayedGame):
            raise PlygroundError(str(found) if isinstance(found, PlygroundError) else "it is not a game in GGF")
        self._position = found.final

    def _move(self, text: str) -> None:
        before = self._current()
        self._position = None
        self._position = play_written(before, read_move(self._game, text))
        mover = 1 - self._position.to_move
        if (left := self._time_left[mover]) is not None:
            self._time_left[mover] = left - _time_taken(text)

    def _go(self, _: str) -> Iterator[str]:
        position = self._current()
        if position.is_over:
            yield "=== PA"
            return
        left = self._time_left[position.to_move]
        offer_clock(self._player, None if left is None else Clock(max(0.0, left)))
        started = awake_time()
        value = ""
        if isinstance(self._player, Engine):
            view = self._player.choose(position)
            yield from self._thoughts(position, view, 1)
            action = view.action
            value = f"{self._discs(position, view.value):.2f}"
        else:
            action = ask(self._player, position)
        yield f"=== {move_word(self._game, action)}/{value}/{awake_time() - started:.2f}"

    def _hint(self, count: str) -> Iterator[str]:
        position = self._current()
        if not position.is_over:
            wanted = whole_number("the number of moves", as_number(count or "1"), 0, 10**9)
            yield from self._thoughts(position, self._view(position), max(1, wanted))
        yield "status"

    def _analyze(self, _: str) -> Iterator[str]:
        """From the last position back to the first. Each value is for its side to move, as a hint's is."""
        last = self._current()
        for ply in reversed(range(len(last.moves) + 1)):
            position = rewind(last, ply)
            if position.is_over:
                value = float(black_margin(position) * (1 - 2 * position.to_move))
            else:
                value = self._discs(position, self._view(position).value)
            yield f"analysis {ply} {value:.2f}"

    def _view(self, position: Position) -> Analysis:
        check_gives_values(self._player, "this player")
        return analysis_of(self._player, position)

    def _thoughts(self, position: Position, view: Analysis, count: int) -> Iterator[str]:
        values = view.action_values
        yield f"nodestats {view.nodes} {view.seconds:.2f}"
        for action in ranked_actions(view)[:count]:
            is_best = action == view.action
            line = "".join(move_word(self._game, one) for one in (view.line if is_best and view.line else [action]))
            depth = "100%" if view.exact and is_best and self._is_in_discs(position) else view.depth
            yield f"search {line} {self._discs(position, values[action]):.2f} 0 {depth}"

    def _is_in_discs(self, position: Position) -> bool:
        return isinstance(self._player, Analyst) and self._player.judge_of(position).shows_discs

    def _discs(self, position: Position, value: float) -> float:
        """The window shows a lead in discs. A player that knows none gives its own values, within the same range."""
        scale = getattr(self._player, "margin_scale", 0)
        if scale and abs(value) <= 1 and not self._is_in_discs(position):
            value = scale * math.atanh(value) if abs(value) < 1 else math.inf * value
        return max(-64.0, min(64.0, value))
