"""The rules and the pattern planes again, as tensor operations, so that an ONNX graph needs nothing of ours.

A board is two tensors (..., 64) of 0 and 1, `own` and `other`, numbered as the bitboards are.
"""

import torch
from torch import Tensor, nn

from ..agents.knowledge.contract import knowledge_of
from ..games.game import Game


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
        self.length, self.drops = len(game.lines[0]), game.action_kind == "columns"
        self.register_buffer("cells", squares.sum(dim=(0, 1)))
        self.register_buffer("lines", torch.eye(64)[torch.tensor(game.lines)].sum(dim=1).T)
        self.register_buffer("reach", squares.sum(dim=0) if self.drops else squares.flatten(0, 1))

    def playable(self, discs: Tensor) -> Tensor:
        return self.cells - discs

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        return [own, other]

    def status(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """(whether the game is over, its result for the side to move)."""
        lost = (other @ self.lines).amax(dim=-1) >= self.length
        return lost | ((self.cells - own - other).sum(dim=-1) == 0), -_flag(lost)

    def after(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For boards (n, 1, 64): own and other after each action (n, actions, 64), and which actions are legal."""
        placed = self.reach * self.playable(own + other)
        return other + 0 * placed, own + placed, placed.sum(dim=-1) > 0


class ThreatRules(LineRules):
    """Connect4, its variants and mnk, whose planes show the threats."""

    def playable(self, discs: Tensor) -> Tensor:
        empty = self.cells - discs
        return empty * (1 - torch.cat([empty[..., 8:], 0 * empty[..., :8]], dim=-1)) if self.drops else empty

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        discs = own + other
        empty = self.cells - discs
        threats = [
            _flag(_flag(side @ self.lines == self.length - 1) @ self.lines.T > 0) * empty for side in (own, other)
        ]
        count = discs.sum(dim=-1, keepdim=True)
        second_to_move = (count - 2 * (count / 2).floor()) * torch.eye(64)[0]
        if self.drops:
            return [own, other, self.playable(discs), empty, *threats, second_to_move]
        forcing = [
            _flag(_flag((mine @ self.lines >= self.length - 2) & (theirs @ self.lines == 0)) @ self.lines.T > 0) * empty
            for mine, theirs in ((own, other), (other, own))
        ]
        return [own, other, empty, forcing[1], *threats, second_to_move, forcing[0]]


class FourLineRules(LineRules):
    """Its planes show where each side can force a reply: along a row, down a column, and both."""

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        is_row = self.lines.reshape(8, 8, -1).sum(dim=1).amax(dim=0) > 1
        forcing = [
            _flag(_flag((mine @ self.lines >= 2) & (theirs @ self.lines == 0) & chosen) @ self.lines.T > 0) * (1 - mine)
            for chosen in (is_row, ~is_row)
            for mine, theirs in ((own, other), (other, own))
        ]
        return [own, other, *forcing, forcing[0] * forcing[2], forcing[1] * forcing[3]]


class OthelloRules(nn.Module):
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
        first, other = start.unsqueeze(1) @ self.shifts, other.unsqueeze(1)
        runs = first * other
        for _ in range(5):
            runs = (first + runs @ self.shifts) * other
        return runs, runs @ self.shifts

    def moves(self, own: Tensor, other: Tensor) -> Tensor:
        return self._runs(own, other)[1].amax(dim=1) * (self.reach.sum(dim=0) - own - other)

    def planes(self, own: Tensor, other: Tensor) -> list[Tensor]:
        flippable = self._runs(own, other)[0] * self._runs(1 - own - other, other)[0].flip(1)  # opposite directions
        return [own, other, self.moves(own, other), self.moves(other, own), other - flippable.amax(dim=1)]

    def status(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        return (self.moves(own, other) + self.moves(other, own)).sum(dim=-1) == 0, (own - other).sum(dim=-1).sign()

    def after(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        placed = self.reach * self.moves(own, other)
        runs, beyond = self._runs(placed, other)
        flipped = (runs * (beyond * own.unsqueeze(1)).sum(dim=-1, keepdim=True)).sum(dim=1)
        legal = placed.sum(dim=-1)
        return (
            other - flipped,
            own + flipped + placed,
            legal + (1 - self.reach.sum(dim=1)) * (1 - legal.amax(dim=1, keepdim=True)) > 0,
        )


def tensor_rules(game: Game) -> LineRules | OthelloRules:
    if game.family == "othello":
        return OthelloRules(game)
    if game.name == "fourline":
        return FourLineRules(game)
    return ThreatRules(game) if "own_threats" in knowledge_of(game).planes else LineRules(game)
