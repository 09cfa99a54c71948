"""Any network as ONNX: float observations (n, rows, columns, 2) in, and action values out, with -inf where illegal.

The rules and the planes are written again here as tensor operations, so that the graph needs nothing of ours. A board
is two tensors (..., 64) of 0 and 1, `own` and `other`, numbered as the bitboards are.
"""

import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from ..agents.networks.kinds import kind_of
from ..agents.networks.network import UNPROVEN, Head
from ..core.errors import PlygroundError, quote
from ..games.connect4.rules import Connect4
from ..games.game import Game
from ..games.lines.fourline import FourLine
from ..games.lines.small import KInARow
from ..games.lines.tictactoe import TicTacToe
from ..games.othello.rules import Othello
from ..games.othello.small import SmallOthello

OPSET = 18  # Left to torch, it would rise with each release, and older runtimes would refuse the file.


def _flag(condition: Tensor) -> Tensor:
    return condition.to(torch.float32)


class LineRules(nn.Module):
    """A move puts a piece on a cell, and a full line wins."""

    cells: Tensor
    lines: Tensor
    reach: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        squares = torch.eye(64)[torch.tensor(game.squares)]
        self.length = len(game.lines[0])
        self.drops = game.action_kind == "columns"
        self.register_buffer("cells", squares.sum(dim=(0, 1)))
        self.register_buffer("lines", torch.eye(64)[torch.tensor(game.lines)].sum(dim=1).T)
        self.register_buffer("reach", squares.sum(dim=0) if self.drops else squares.flatten(0, 1))

    def playable(self, discs: Tensor) -> Tensor:
        return self.cells - discs

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        return [own, other]

    def _empty_in(self, chosen: Tensor, empty: Tensor) -> Tensor:
        """The empty cells of the chosen lines."""
        return _flag(_flag(chosen) @ self.lines.T > 0) * empty

    def status(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """(whether the game is over, its result for the side to move)."""
        lost = (other @ self.lines).amax(dim=-1) >= self.length
        return lost | ((self.cells - own - other).sum(dim=-1) == 0), -_flag(lost)

    def after(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For boards (n, 1, 64): own and other after each action (n, actions, 64), and which actions are legal."""
        placed = self.reach * self.playable(own + other)
        return other.expand_as(placed), own + placed, placed.sum(dim=-1) > 0


class ThreatRules(LineRules):
    """Connect4, its variants and mnk, whose planes show the threats."""

    def playable(self, discs: Tensor) -> Tensor:
        empty = self.cells - discs
        if not self.drops:
            return empty
        empty_below = torch.cat([empty[..., 8:], torch.zeros_like(empty[..., :8])], dim=-1)
        return empty * (1 - empty_below)

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        discs = own + other
        empty = self.cells - discs
        threats = [self._empty_in(side @ self.lines == self.length - 1, empty) for side in (own, other)]
        count = discs.sum(dim=-1, keepdim=True)
        second_to_move = (count - 2 * (count / 2).floor()) * torch.eye(64)[0]
        if self.drops:
            return [own, other, self.playable(discs), empty, *threats, second_to_move]
        forcing = [
            self._empty_in((mine @ self.lines >= self.length - 2) & (theirs @ self.lines == 0), empty)
            for mine, theirs in ((own, other), (other, own))
        ]
        return [own, other, empty, forcing[1], *threats, second_to_move, forcing[0]]


class Connect4Rules(ThreatRules):
    """It has the plane of `games/connect4/tactics.py` too."""

    squares: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.register_buffer("squares", torch.eye(64)[torch.tensor(game.squares.ravel())])

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        planes = super().planes(own, other)
        _, _, open_cells, _, own_threats, other_threats, _ = planes
        ready = [self._empty_in((side + open_cells) @ self.lines == self.length, open_cells) for side in (own, other)]
        forcing, winning = self._forcing_and_winning(own, own + other, other_threats)
        facts = [
            *(cells @ self.reach.T for cells in ready),
            forcing,
            self._forcing_and_winning(other, own + other, own_threats)[0],
            winning + (own_threats * open_cells) @ self.reach.T,
            (other_threats * open_cells) @ self.reach.T,
        ]
        return [*planes, _flag(torch.cat(facts, dim=-1) > 0) @ self.squares]

    def _forcing_and_winning(self, side: Tensor, discs: Tensor, their_threats: Tensor) -> tuple[Tensor, Tensor]:
        """For each column. Within, the boards have a new axis for the column that is played."""
        dropped = self.reach * self.playable(discs).unsqueeze(-2)
        filled = discs.unsqueeze(-2) + dropped
        then_open = self.playable(filled)
        safe = dropped.sum(dim=-1) * _flag((their_threats.unsqueeze(-2) * then_open).sum(dim=-1) == 0)
        threats = self._empty_in((side.unsqueeze(-2) + dropped) @ self.lines == self.length - 1, self.cells - filled)
        urgent = threats * then_open
        count = urgent.sum(dim=-1)
        stacked = (urgent[..., 8:] * threats[..., :-8]).sum(dim=-1)
        return safe * count, safe * _flag(count + stacked > 1)


class FourLineRules(LineRules):
    """Its planes show where each side can force a reply: along a row, down a column, and both."""

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        is_row = self.lines.reshape(8, 8, -1).sum(dim=1).amax(dim=0) > 1
        forcing = [
            self._empty_in((mine @ self.lines >= 2) & (theirs @ self.lines == 0) & chosen, 1 - mine)
            for chosen in (is_row, ~is_row)
            for mine, theirs in ((own, other), (other, own))
        ]
        return [own, other, *forcing, forcing[0] * forcing[2], forcing[1] * forcing[3]]


class OthelloRules(nn.Module):
    """Othello up to 8x8. `planes`, `status` and `after` mean what they do in `LineRules`."""

    shifts: Tensor
    reach: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.register_buffer(
            "reach", torch.cat([torch.eye(64)[torch.tensor(game.squares.ravel())], torch.zeros(1, 64)])
        )
        steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
        diagonals = {step: torch.diag(torch.ones(8 - abs(step)), step) for step in (-1, 0, 1)}
        self.register_buffer(
            "shifts", torch.stack([torch.kron(diagonals[down], diagonals[right]) for down, right in steps])
        )

    def _runs(self, start: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """For each direction, on a new axis 1: the runs of `other` that begin next to `start`, and the cells after."""
        first = start.unsqueeze(1) @ self.shifts
        other = other.unsqueeze(1)
        runs = first * other
        for _ in range(5):
            runs = (first + runs @ self.shifts) * other
        return runs, runs @ self.shifts

    def moves(self, own: Tensor, other: Tensor) -> Tensor:
        return self._runs(own, other)[1].amax(dim=1) * (self.reach.sum(dim=0) - own - other)

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        """Each operation makes the export slower, so all five kinds of run are found at once, as further boards."""
        empty = self.reach.sum(dim=0) - own - other
        closed = _flag((empty.unsqueeze(1) @ self.shifts).sum(dim=1) < 2)
        starts = torch.cat([own, other, own, other, empty], dim=1)
        runs, beyond = self._runs(starts, torch.cat([other, own, other * closed, own * closed, other], dim=1))
        own_runs, *_, from_empty = runs.chunk(5, dim=2)
        flippable = (own_runs * from_empty.flip(1)).amax(dim=1)  # in opposite directions
        own_ends, other_ends, own_closed, other_closed, _ = beyond.chunk(5, dim=2)
        moves = [ends.amax(dim=1) * empty for ends in (own_ends, other_ends)]
        flips_open = [(own_ends - own_closed).amax(dim=1), (other_ends - other_closed).amax(dim=1)]
        quiet = [legal * (1 - loud) for legal, loud in zip(moves, flips_open, strict=True)]
        return [own, other, *moves, other - flippable, *quiet]

    def status(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        moves = self.moves(torch.cat([own, other], dim=1), torch.cat([other, own], dim=1))
        own_moves, other_moves = moves.sum(dim=-1).chunk(2, dim=1)
        return own_moves + other_moves == 0, (own - other).sum(dim=-1).sign()

    def after(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        placed = self.reach * self.moves(own, other)
        runs, beyond = self._runs(placed, other)
        flipped = (runs * (beyond * own.unsqueeze(1)).sum(dim=-1, keepdim=True)).sum(dim=1)
        legal = placed.sum(dim=-1)
        is_pass = 1 - self.reach.sum(dim=1)
        must_pass = 1 - legal.amax(dim=1, keepdim=True)
        return other - flipped, own + flipped + placed, legal + is_pass * must_pass > 0


# By the class of a game's compiled rules.
_TENSOR_RULES: dict[type, type[LineRules | OthelloRules]] = {
    Othello: OthelloRules,
    SmallOthello: OthelloRules,
    Connect4: Connect4Rules,
    KInARow: ThreatRules,
    FourLine: FourLineRules,
    TicTacToe: LineRules,
}


def tensor_rules(game: Game) -> LineRules | OthelloRules:
    if type(game.rules) not in _TENSOR_RULES:
        raise PlygroundError(f"an ONNX file holds the rules too, and there are none for {game.name}")
    return _TENSOR_RULES[type(game.rules)](game)


class _ActionValues(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.rules = tensor_rules(network.game)
        self.padding = (0, 8 - network.game.columns, 0, 8 - network.game.rows)
        self.head = network.head
        self.network = kind_of(network).on_planes(network)
        self.lacks_pass = network.describe().get("pass") is False and network.head is Head.ACTION_VALUES

    def forward(self, observation: Tensor) -> Tensor:
        own, other = (nn.functional.pad(observation[..., plane], self.padding).reshape(-1, 1, 64) for plane in (0, 1))
        next_own, next_other, legal = self.rules.after(own, other)
        if self.head is not Head.VALUE:
            values = self.network(self.rules.planes(own, other), legal)
            if self.lacks_pass:
                values = torch.cat([values[:, :-1], self._pass_values(own, other)], dim=1)
        else:
            over, result = self.rules.status(next_own, next_other)
            values = torch.where(over, -result, -UNPROVEN * self.network(self.rules.planes(next_own, next_other)))
        return torch.where(legal & ~self.rules.status(own, other)[0], values, -torch.inf)

    def _pass_values(self, own: Tensor, other: Tensor) -> Tensor:
        """(n, 1): what the opponent's best reply to a pass leaves the mover."""
        legal = self.rules.after(other, own)[2]
        replies = torch.where(legal, self.network(self.rules.planes(other, own), legal), -torch.inf)
        return -UNPROVEN * replies.amax(dim=1, keepdim=True)


def onnx_bytes(network: Any) -> bytes:
    example = torch.zeros(2, network.game.rows, network.game.columns, 2)
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)  # It reports each library of operators that is not installed.
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _ActionValues(network).eval(),
                (example,),
                input_names=["observation"],
                output_names=["action_values"],
                dynamic_shapes=({0: "boards"},),
                dynamo=True,
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise PlygroundError(f"torch cannot turn this network into ONNX: {quote(error.__cause__ or error)}") from error
    finally:
        log.setLevel(level)
    model = program.model_proto
    for node in model.graph.node:  # Stack traces, which name folders of this machine.
        del node.metadata_props[:]
    return bytes(model.SerializeToString())
