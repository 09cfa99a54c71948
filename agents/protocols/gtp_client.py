"""`gtp:COMMAND`: an outside Othello engine, spoken to in the Go Text Protocol."""

from typing import NamedTuple

from ...core.errors import PlygroundError, ResignedError, quote
from ...games.bitboards import PASS
from ...games.game import Game
from ...games.position import Position, describe, rewind
from .outside import OutsideEngine

GTP_GAME = "othello"
COLOURS = ("black", "white")


class Response(NamedTuple):
    accepted: bool
    text: str


class GtpEngine(OutsideEngine):
    """Passes are never sent: engines disagree about them, and each move names its colour anyway."""

    def __init__(self, game: Game, name: str, command: str) -> None:
        if game.name != GTP_GAME:
            raise PlygroundError(f"gtp: engines play {GTP_GAME} only, not {game.name}")
        super().__init__(game, name, command, command, example="gtp:gtp-rhino -l 2")
        self._sent: list[tuple[int, int]] | None = None  # (seat, action) on the engine's board; None if unknown
        self.command("boardsize 8")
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
        action = self._checked(position, answer, self.game.parse_action)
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

    def _exchange(self, line: str) -> Response:
        """Only the answer's first line is kept. Anything else that the engine prints is passed over."""
        answer = next(answer for answer in self._answers_to(line) if answer[0] in "=?")
        return Response(answer[0] == "=", answer[1:].strip())
