"""What every drawing of a position shows."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from ..geometry import number_names

Cell = tuple[int, int]  # (row, column)


@dataclass(frozen=True)
class Look:
    """What all of a game's drawings have in common. The first three are its `Appearance`."""

    style: str
    grid: str
    edges: bool
    pieces: dict[str, str]
    names: list[list[str]]  # of the squares, and empty for one that is not used
    action_kind: str
    is_dark_first: bool  # whether the first player's stones are the dark ones

    @functools.cached_property
    def axes(self) -> tuple[list[str], list[str]] | None:
        """The names of the columns and of the rows, unless the squares' own names must be shown."""
        rows = len(self.names)
        columns = len(self.names[0])
        if self.action_kind == "columns":
            return list(number_names(columns)), [""] * rows
        across = [max(name[:1] for name in column) for column in zip(*self.names, strict=True)]
        down = [max(name[1:] for name in row) for row in self.names]
        fits = all(name in ("", across[c] + down[r]) for r, row in enumerate(self.names) for c, name in enumerate(row))
        return (across, down) if fits and all(name.isdecimal() for name in down if name) and any(down) else None

    @functools.cached_property
    def letters(self) -> list[str]:
        """For each kind of piece: its own symbol, or a free letter of its name. The first needs none."""
        found: list[str] = []
        for name, symbol in self.pieces.items():
            taken = {"X", "O", *found, *self.pieces.values()}
            free = (one for one in name.upper() + ascii_uppercase if one in ascii_uppercase and one not in taken)
            found.append(symbol or (next(free) if found else ""))
        return found or [""]

    def is_neutral(self, value: int) -> bool:
        """A symbol that has no capital form cannot show an owner."""
        letter = self.letters[abs(value) - 1] if value and self.pieces else ""
        return bool(letter) and not letter.isalpha()

    def symbol(self, value: int) -> str:
        """A cell as text. A letter is a capital for the first player."""
        if self.style == "seeds":
            return str(abs(value))
        letter = self.letters[abs(value) - 1] if value else "."
        return (letter or "X") if value > 0 else (letter.lower() or "O")

    @property
    def legend(self) -> str:
        both = (dict.fromkeys([self.symbol(kind), self.symbol(-kind)]) for kind in range(1, 1 + len(self.pieces)))
        return ", ".join(f"{'/'.join(symbols)} {name}" for symbols, name in zip(both, self.pieces, strict=True))


@dataclass(frozen=True)
class Scene:
    board: np.ndarray  # positive for the first player, negative for the second
    look: Look
    origin: Cell | None  # where the last move came from
    last: Cell | None  # where it was played
    winning: list[Cell]
    caption: str
    reason: str = ""  # why the game is over, where its definition says
    territory: dict[Cell, int] = field(default_factory=dict)  # the empty cells that count for a player, 1 or -1
    values: dict[Cell, str] = field(default_factory=dict)  # of moves; only pictures show them
    best: Cell | None = None  # among those
    footer: tuple[str, ...] = ()  # lines of text under a picture

    def symbols(self) -> list[list[str]]:
        """Each cell as text, all equally wide and as wide as the columns' names."""
        rows = zip(self.board.tolist(), self.look.names, strict=True)
        cells = [[self.look.symbol(v) if name else "" for v, name in zip(*row, strict=True)] for row in rows]
        width = max(len(text) for row in [*cells, (self.look.axes or [[]])[0]] for text in row)
        return [[text.rjust(width) for text in row] for row in cells]

    def keys(self) -> list[str]:
        """For each row, what text shows beside it: the squares' names, where no axes give them."""
        width = max(len(name) for row in self.look.names for name in row)
        return [
            "" if self.look.axes else "    " + " ".join(name.rjust(width) for name in row) for row in self.look.names
        ]


def filled_lines(held: np.ndarray, lines: Iterable[Sequence[int]], stride: int) -> list[Cell]:
    """The cells of each line of squares that is held whole."""
    cells = [[divmod(square, stride) for square in line] for line in lines]
    return sorted({cell for line in cells if all(held[cell] for cell in line) for cell in line})


def caption(
    seat_names: Sequence[str],
    to_move: int | None,
    winner: int | None,
    discs: np.ndarray | None,
    again: bool,
    margin: float = 0,
) -> str:
    """`to_move` is None once the game is over. `discs` is the board, where its discs should be counted."""
    names = [name if name == mark else f"{name} ({mark})" for name, mark in zip(seat_names, "XO", strict=True)]
    if to_move is None:
        text = "Draw" if winner is None else f"{names[winner]} wins" + (f" by {margin:g}" if margin else "")
    else:
        text = f"{names[to_move]} to move again" if again else f"{names[to_move]} to move"
    return text if discs is None else f"{text}, discs {(discs > 0).sum()}-{(discs < 0).sum()}"
