"""`gtp:COMMAND`: an outside engine for Go, Hex or Othello, spoken to in the Go Text Protocol."""

from typing import NamedTuple

import numpy as np

from ...core.errors import PlygroundError, ResignedError, quote
from ...games.game import Game
from ...games.position import Position, describe, rewind
from ...games.registry import option_values
from .outside import OutsideEngine

COLOURS = ("black", "white")
_SWAP = "swap-pieces"  # as Hex's programs say it


def check_gtp_game(game: Game) -> None:
    if game.name != "othello" and not places_freely(game):
        raise PlygroundError(f"GTP is for go, hex and othello, not for {game.name}")


def places_freely(game: Game) -> bool:
    """Whether the protocol lets either colour put down a stone at any time, which is how it sets up a board."""
    return game.family in ("go", "hex")


def vertex_of(game: Game, action: int) -> str:
    name = game.action_name(action)
    return _SWAP if name == "swap" else name


def action_at(game: Game, vertex: str) -> int:
    return game.parse_action("swap" if vertex.lower() == _SWAP else vertex)


def _plays(position: Position) -> list[tuple[int, str]]:
    """The (seat, vertex) of each `play` that leads to the position.

    Engines disagree about Othello's forced passes, and about what a swap does to their board. So neither is sent, and
    after a swap the stone is played where it then stands.
    """
    game = position.game
    names = [game.action_name(action) for action in position.moves]
    first = names.index("swap") + 1 if "swap" in names else 0
    origin = rewind(position, first)
    stones = []
    if places_freely(game):
        board = origin.board()
        stones = [(int(board.flat[cell] < 0), game.square_names[cell]) for cell in np.flatnonzero(board)]
    elif origin != game.start():
        raise PlygroundError("gtp: needs the game's moves from its start, since GTP cannot set up a board of Othello")
    moves = [((origin.to_move + ply) % 2, name) for ply, name in enumerate(names[first:])]
    return stones + [move for move in moves if move[1] != "pass" or not game.has_forced_pass]


class Response(NamedTuple):
    accepted: bool
    text: str


class GtpEngine(OutsideEngine):
    def __init__(self, game: Game, name: str, command: str) -> None:
        check_gtp_game(game)
        super().__init__(game, name, command, command, example="gtp:gtp-rhino -l 2")
        self._sent: list[tuple[int, str]] | None = None  # the plays on the engine's board; None if unknown
        self.command(f"boardsize {game.rows}")
        if (komi := option_values(game).get("komi")) is not None:
            self.command(f"komi {komi:g}")
        self._takes_seed = self._exchange("known_command set_random_seed") == Response(True, "true")

    def _begin_game(self, seed: int) -> None:
        self._sent = None
        if self._takes_seed:
            self._exchange(f"set_random_seed {seed}")

    def _choose(self, position: Position) -> int:
        self.show(position)
        answer = self.command(f"genmove {COLOURS[position.to_move]}")
        if answer.lower() == "resign":
            self._sent = None
            raise ResignedError(f"the engine {self.name} resigned in {describe(position)}")
        action = self._checked(position, answer, lambda vertex: action_at(self.game, vertex))
        assert self._sent is not None
        self._sent.append((position.to_move, vertex_of(self.game, action)))
        return action

    def show(self, position: Position) -> None:
        """Bring the engine's board to this position."""
        moves = _plays(position)
        if self._sent is None or moves[: len(self._sent)] != self._sent:
            self.command("clear_board")
            self._sent = []
        for seat, vertex in moves[len(self._sent) :]:
            self.command(f"play {COLOURS[seat]} {vertex}")
        self._sent = moves

    def command(self, line: str) -> str:
        accepted, answer = self._exchange(line)
        if not accepted:
            raise self._fail(f"refused '{line}': {quote(answer)}")
        return answer

    def _exchange(self, line: str) -> Response:
        """Only the answer's first line is kept. Anything else that the engine prints is passed over."""
        answer = next(answer for answer in self._answers_to(line) if answer[0] in "=?")
        return Response(answer[0] == "=", answer[1:].strip())
