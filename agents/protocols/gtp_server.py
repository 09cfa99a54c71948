"""Any player as an engine for Go, Hex or Othello that speaks version 2 of the Go Text Protocol, and its clocks."""

import logging
import re
from collections.abc import Callable
from typing import NamedTuple, TextIO

import numpy as np

from ...core.clock import awake_time
from ...core.errors import PlygroundError, ResignedError
from ...games.game import Game
from ...games.othello.rules import black_margin
from ...games.position import Position, must_pass, state_of
from ...games.registry import option_values
from ..engine.planning import Clock
from ..player import Player, ask, reset_player
from .gtp_client import COLOURS, Response, action_at, places_freely, vertex_of
from .serving import command_lines, offer_clock

_MAX_LINE = 4096
_COMMAND = re.compile(r"(\d*)\s*(\S*)(.*)")


class GtpClocks:
    """Both sides' clocks as GTP describes them: main time, and then periods that each must hold a number of moves.

    A controller need not send `time_left`, so the time is counted here too.
    """

    def __init__(self) -> None:
        self.configure(0, 0, 0)

    def configure(self, main: float, period: float, moves: float) -> None:
        """By the protocol, a period with no moves means that there is no limit."""
        self._main = main
        self._period = Clock(period, int(moves)) if period and moves else None
        self._is_timed = bool(self._period or (main and not period))
        self.restart()

    def restart(self) -> None:
        self._clocks = [Clock(self._main) if self._is_timed else None for _ in range(2)]

    def correct(self, seat: int, seconds: float, moves: float) -> None:
        """Whole seconds may have been rounded up, so our own count stands if it is just below them."""
        own = self._clocks[seat]
        is_rounded = own is not None and own.moves == moves and seconds - 1 < own.seconds < seconds
        if not is_rounded and (self._is_timed or seconds):
            self._clocks[seat] = Clock(seconds, int(moves))

    def of(self, seat: int) -> Clock | None:
        """What the next move may count on."""
        clock = self._clocks[seat]
        period = self._period
        if clock is not None and period is not None and not clock.moves and clock.share(60) < period.share(60):
            return period
        return clock

    def charge(self, seat: int, seconds: float) -> None:
        clock = self._clocks[seat]
        period = self._period
        if clock is None:
            return
        left = clock.seconds - seconds
        moves = clock.moves
        if period is not None and not moves and left <= 0:
            left = left + period.seconds
            moves = period.moves
        if moves == 1:  # That was the last move of its period.
            self._clocks[seat] = period or Clock(left, 1)
        else:
            self._clocks[seat] = Clock(left, max(0, moves - 1))


class _Command(NamedTuple):
    arguments: int | None  # None for a list
    handler: Callable[..., object]


class _RefusalError(Exception):
    pass


def _numbers(*words: str) -> list[float]:
    if not all(re.fullmatch(r"-?\d{1,12}(\.\d+)?", word) for word in words):
        raise _RefusalError("syntax error")
    return [max(0.0, float(word)) for word in words]


def _seat_of(colour: str) -> int:
    for seat, name in enumerate(COLOURS):
        if colour in (name, name[0]):
            return seat
    raise _RefusalError("syntax error")


def _star_points(game: Game) -> list[str]:
    """Where the protocol puts handicap stones: in the corners, on the sides, and in the centre."""
    size = game.rows
    near = 2 if size < 12 else 3
    far = size - 1 - near
    middle = size // 2
    points = [(far, near), (near, far), (near, near), (far, far)] if size >= 7 else []
    if size >= 9 and size % 2:
        points += [(middle, near), (middle, far), (far, middle), (near, middle), (middle, middle)]
    return [game.square_names[row * size + column] for row, column in points]


class GtpServer:
    """A controller may send forced passes or leave them out. At Go and Hex, a colour may play out of turn."""

    def __init__(self, game: Game, player: Player, name: str, version: str) -> None:
        self._game = game
        self._komi = self._own_komi = option_values(game).get("komi", 0)
        self._player = player
        self._history = [game.start()]
        self._clocks = GtpClocks()
        self._commands: dict[str, _Command] = {
            "protocol_version": _Command(0, lambda: 2),
            "name": _Command(0, lambda: name),
            "version": _Command(0, lambda: version),
            "known_command": _Command(1, lambda command: str(command in self._commands).lower()),
            "list_commands": _Command(0, lambda: "\n".join(self._commands)),
            "quit": _Command(0, lambda: None),
            "boardsize": _Command(None, self._boardsize),
            "clear_board": _Command(0, self._clear_board),
            "komi": _Command(1, self._set_komi),
            "play": _Command(2, self._play),
            "genmove": _Command(1, self._genmove),
            "reg_genmove": _Command(1, lambda colour: vertex_of(game, self._answer_for(colour)[1])),
            "undo": _Command(0, self._undo),
            "showboard": _Command(0, lambda: f"\n{self._history[-1]}"),
            "final_score": _Command(0, self._final_score),
            "set_random_seed": _Command(1, self._set_random_seed),
            "time_settings": _Command(3, lambda *words: self._clocks.configure(*_numbers(*words))),
            "time_left": _Command(3, lambda colour, *words: self._clocks.correct(_seat_of(colour), *_numbers(*words))),
            "list_games": _Command(0, lambda: game.title),
            "set_game": _Command(1, self._set_game),
        }
        if game.family == "go":
            self._commands |= {
                "fixed_handicap": _Command(1, self._fixed_handicap),
                "place_free_handicap": _Command(1, self._fixed_handicap),
                "set_free_handicap": _Command(None, self._set_handicap),
            }

    def serve(self, commands: TextIO, answers: TextIO) -> None:
        for line, is_whole in command_lines(commands, _MAX_LINE):
            text = line.partition("#")[0].strip().lower()
            parts = _COMMAND.fullmatch(text)
            if not text or parts is None:
                continue
            number, command, arguments = parts.groups()
            response = self._answer(command, arguments.split()) if is_whole else Response(False, "line too long")
            answers.write(f"{'=' if response.accepted else '?'}{number} {response.text}\n\n")
            answers.flush()
            if command == "quit":
                return

    def _answer(self, command: str, arguments: list[str]) -> Response:
        if command not in self._commands:
            return Response(False, "unknown command")
        count, handler = self._commands[command]
        if len(arguments) != count and not (count is None and arguments):
            return Response(False, "syntax error")
        try:
            answer = handler(*arguments)
        except ResignedError:
            return Response(True, "resign")
        except (_RefusalError, PlygroundError) as error:
            return Response(False, str(error))
        return Response(True, "" if answer is None else str(answer))

    def _boardsize(self, *sides: str) -> None:
        """Hex's programs give two."""
        if set(sides) != {str(self._game.rows)}:
            raise _RefusalError("unacceptable size")
        self._clear_board()

    def _set_game(self, name: str) -> None:
        if name.replace("reversi", "othello") != self._game.family:
            raise _RefusalError("unsupported game")

    def _set_komi(self, text: str) -> None:
        """The protocol lets no komi be refused."""
        _numbers(text)
        self._komi = float(text)
        if self._game.family == "go" and self._komi != self._own_komi:
            logging.getLogger("plyground").warning(
                "The score counts a komi of %g, but the player reckons with %g. To change that, serve go:komi=%g.",
                *(self._komi, self._own_komi, self._komi),
            )

    def _fixed_handicap(self, count: str) -> str:
        vertices = _star_points(self._game)
        if not count.isdecimal() or not 2 <= int(count) <= len(vertices):
            raise _RefusalError("invalid number of stones")
        # The centre is the last stone of any odd number past three.
        chosen = vertices[: int(count) - 1] + vertices[-1:] if int(count) in (5, 7) else vertices[: int(count)]
        self._set_handicap(*chosen)
        return " ".join(chosen)

    def _set_handicap(self, *vertices: str) -> None:
        board = self._history[-1].board()
        if board.any():
            raise _RefusalError("board not empty")
        points = {self._game.parse_action(vertex) for vertex in vertices} - {self._game.pass_action}
        if not 2 <= len(points) == len(vertices) < board.size:
            raise _RefusalError("bad vertex list")
        np.put(board, list(points), 1)
        self._history = [self._game.set_up(board, 1)]

    def _clear_board(self) -> None:
        self._history = [self._game.start()]
        self._clocks.restart()

    def _set_random_seed(self, seed: str) -> None:
        if not seed.isdecimal():
            raise _RefusalError("syntax error")
        reset_player(self._player, int(seed))

    def _turn_of(self, colour: str) -> tuple[Position, bool]:
        """The position for that colour to move in, and whether it may.

        At Go, a controller decides when the game ends, so a board that our rules have finished is set up anew.
        """
        seat = _seat_of(colour)
        game = self._game
        position = self._history[-1]
        is_resumed = game.family == "go" and position.is_over
        if is_resumed or (places_freely(game) and position.to_move != seat and not position.is_over):
            position = game.set_up(position.board(), seat)
        elif position.to_move != seat and must_pass(position):
            position = position.play(position.legal_actions()[0])
        return position, position.to_move == seat

    def _play(self, colour: str, vertex: str) -> None:
        position, on_turn = self._turn_of(colour)
        action = action_at(self._game, vertex)
        if self._history[-1].is_over and action == self._game.pass_action:
            self._history.append(self._history[-1])
        elif on_turn and action in position.legal_actions():
            self._history.append(position.play(action))
        else:
            raise _RefusalError("illegal move")

    def _answer_for(self, colour: str) -> tuple[Position, int]:
        position, on_turn = self._turn_of(colour)
        last = self._history[-1]
        passing = self._game.pass_action
        if position.is_over or last.moves[-2:] == (passing, passing):
            if passing is None:
                raise ResignedError("the game is over")
            return last, passing
        if not on_turn:
            raise _RefusalError(f"it is {COLOURS[position.to_move]}'s turn")
        offer_clock(self._player, self._clocks.of(position.to_move))
        action = ask(self._player, position)
        return position.play(action), action

    def _genmove(self, colour: str) -> str:
        started = awake_time()
        position, action = self._answer_for(colour)
        self._clocks.charge(_seat_of(colour), awake_time() - started)
        self._history.append(position)
        return vertex_of(self._game, action)

    def _undo(self) -> None:
        if len(self._history) == 1:
            raise _RefusalError("cannot undo")
        self._history.pop()

    def _final_score(self) -> str:
        """At Go, every stone on the board counts as alive."""
        game = self._game
        position = self._history[-1]
        if game.family == "go":
            margin = game.knowledge.final_margins(state_of(position))[0] * (1 - 2 * position.to_move)
            margin += self._own_komi - self._komi
        elif not position.is_over:
            raise _RefusalError("cannot score")
        elif game.family == "hex":
            return "W+" if position.winner else "B+"
        else:
            margin = black_margin(position)
        return f"{'B' if margin > 0 else 'W'}+{abs(margin):g}" if margin else "0"
