"""The openings of a match: random plies, or a user's own list."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.bits import derive_seed
from ..core.errors import PlygroundError, whole_number
from ..games.game import Game, Position
from ..games.openings import random_opening
from ..games.position import position_text
from .formats.lines import move_lines

OpeningList = str | os.PathLike[str] | Iterable[str | Position]


@dataclass(frozen=True)
class Openings:
    game: Game
    plies: int
    listed: tuple[str, ...]

    def text(self, pair: int, seed: int) -> str:
        """A list is played in order, and again from its top if it runs out. Random plies follow it, if any."""
        start = self.game.parse(self.listed[pair % len(self.listed)]) if self.listed else self.game.start()
        return position_text(random_opening(start, self.plies, derive_seed(derive_seed(seed, -1), pair)))


def make_openings(game: Game, plies: int | None, given: OpeningList | None) -> Openings:
    def checked(opening: str | Position) -> str:
        position = opening if isinstance(opening, Position) else game.parse(opening)
        if position.is_over or position.game is not game:
            raise PlygroundError(f"an opening must be an unfinished game of {game.name}")
        return position_text(position)

    if isinstance(given, str | os.PathLike):
        listed = tuple(text for _, text in move_lines(Path(given), checked))
    else:
        listed = tuple(map(checked, given or ()))
    if given is not None and not listed:
        raise PlygroundError("the list of openings is empty")
    plies = (0 if listed else game.opening_plies) if plies is None else plies
    return Openings(game, whole_number("opening plies", plies, 0, game.most_opening_plies), listed)
