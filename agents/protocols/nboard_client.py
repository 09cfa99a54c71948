"""`nboard:COMMAND`: an outside Othello engine, spoken to in version 2 of NBoard's protocol."""

import re

from ...core.errors import PlygroundError, as_number, whole_number
from ...games.bitboards import PASS
from ...games.formats.othello import cells_of
from ...games.game import Game
from ...games.position import Position, rewind
from .outside import OutsideEngine

NBOARD_GAME = "othello"
_DEFAULT_DEPTH = 12  # The protocol wants one before the first move.
_TARGET = re.compile(r"(?is)(?:depth\s*=\s*([^,\s]*)\s*,?)?(.*)")


def move_word(game: Game, action: int) -> str:
    return "PA" if action == PASS else game.action_name(action).upper()


def read_move(game: Game, text: str) -> int:
    """A value and a time may follow the move, after slashes or spaces."""
    word = re.split(r"[/\s]", text.strip().lower())[0]
    return game.parse_action("pass" if word == "pa" else word)


def ggf_of(position: Position) -> str:
    start = rewind(position, 0)
    board = f"{cells_of(start)} {'XO'[start.to_move]}".replace("X", "*")
    plies = enumerate(position.moves, start.to_move)
    moves = "".join(f"{'BW'[ply % 2]}[{move_word(position.game, action)}]" for ply, action in plies)
    # Some engines cannot read a game that has no clock, so it gets a long one.
    return f"(;GM[Othello]PC[Plyground]PB[Black]PW[White]RE[?]TI[24:00:00]TY[8]BO[8 {board}]{moves};)"


class NBoardEngine(OutsideEngine):
    """It is sent single moves where it can be, since a new game makes some engines forget what they have found."""

    def __init__(self, game: Game, name: str, target: str) -> None:
        if game.name != NBOARD_GAME:
            raise PlygroundError(f"nboard: engines play {NBOARD_GAME} only, not {game.name}")
        parts = _TARGET.fullmatch(target)
        assert parts is not None
        depth = _DEFAULT_DEPTH if parts[1] is None else whole_number("nboard's depth", as_number(parts[1]), 1, 60)
        super().__init__(game, name, target, parts[2], example="nboard:depth=12,./ntest x")
        self._shown: Position | None = None  # on the engine's board
        self._send("nboard 2")
        self._send(f"set depth {depth}")
        next(answer for answer in self._answers_to("ping 1") if answer.split() == ["pong", "1"])

    def _begin_game(self, seed: int) -> None:
        self._shown = None

    def _choose(self, position: Position) -> int:
        shown = self._shown
        goes_on = shown is not None and position.moves[: len(shown.moves)] == shown.moves
        if shown is not None and goes_on and rewind(position, 0) == rewind(shown, 0):
            for action in position.moves[len(shown.moves) :]:
                self._send(f"move {move_word(self.game, action)}")
        else:
            self._send(f"set game {ggf_of(position)}")
        self._shown = position  # The engine does not play its own move until it is told to.
        answer = next(answer for answer in self._answers_to("go") if answer.startswith("==="))
        return self._checked(position, answer[3:].strip(), lambda text: read_move(self.game, text))
