"""`check`: random games that look for a broken rule."""

import random
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..core.documents import Shown
from ..core.errors import RulesError, check_seed, whole_number
from .game import Game
from .geometry import square_names
from .position import Position, move_list
from .registry import make_game
from .state import MAX_PLIES
from .symmetry import cell_images, usual_images

DEFAULT_GAMES = 300
# Plain Python may run this many lines at first, and so many more for each game. A million take about a second.
_FIRST_LINES = 500_000
_LINES_PER_GAME = 5_000


@dataclass(frozen=True)
class CheckResult(Shown):
    game: str
    games: int
    plies: int
    longest: int
    first_wins: int
    draws: int
    second_wins: int
    symmetries: int  # the identity included
    compared: int = 0  # how many of the games were played in plain Python too


def check(game: Game | str, games: int = DEFAULT_GAMES, *, seed: int = 0) -> CheckResult:
    """Play random games. Raises `PlygroundError`, naming the first broken rule and the moves that show it."""
    game = make_game(game)
    generator = random.Random(check_seed(seed))
    lengths = []
    winners = []
    plain = _PlainGames(game.definition.twins) if game.is_users and game.is_compiled else None
    for number in range(whole_number("games", games, 1, 1_000_000)):
        moves: list[int] = []
        try:
            winners.append(_play(game, generator, moves, plain and plain.take(number)).winner)
        except RulesError as error:
            shown = f"after the moves {move_list(game, moves)}" if moves else "at the start"
            raise RulesError(f"{game.name} breaks a rule {shown}: {error}") from None
        lengths.append(len(moves))
    first, draws, second = (winners.count(winner) for winner in (0, None, 1))
    compared = plain.games if plain else 0
    return CheckResult(
        game.name, games, sum(lengths), max(lengths), first, draws, second, len(game.symmetries), compared
    )


class _PlainGames:
    """Follows games in a user's plain Python, which can be a thousand times slower than the compiled rules."""

    def __init__(self, twins: Any) -> None:
        self._twins = twins
        self._lines_before = twins.lines
        self.games = 0
        self._seen: set[Any] = set()

    def take(self, number: int) -> "_PlainGames | None":
        """None if there is no time for this game."""
        if self._twins.lines - self._lines_before > _FIRST_LINES + _LINES_PER_GAME * number:
            return None
        self.games += 1
        return self

    def follow(self, before: Position | None, position: Position) -> None:
        if before is not None and self._is_new((before, position.moves[-1])):
            self._twins.compare_move(before, position)
        if self._is_new(position):
            self._twins.compare(position)

    def _is_new(self, key: Any) -> bool:
        is_new = key not in self._seen
        if len(self._seen) < 20_000:  # Enough for all of a small game. A large one seldom repeats itself.
            self._seen.add(key)
        return is_new


def _play(game: Game, generator: random.Random, moves: list[int], plain: _PlainGames | None) -> Position:
    """`moves` follows the game, so that it holds those that led to a failure."""
    position = game.start()
    if position.is_over:
        raise RulesError("the game is over before its first move: winner must return None while it goes on")
    before = None
    unused = np.array([not name for name in game.square_names])
    mirror = _Mirror(game, generator.randrange(1, len(game.symmetries))) if len(game.symmetries) > 1 else None
    while True:
        if game.definition:
            game.definition.try_extras(position)
        if plain:
            plain.follow(before, position)
        if unused.any() and position.board().ravel()[unused].any():
            raise RulesError("there is a piece on a square that has no name: give it one in squares")
        if position.is_over:
            return position
        if len(moves) == MAX_PLIES:
            raise RulesError(f"the game does not end within {MAX_PLIES:,} plies")
        moves.append(generator.choice(position.legal_actions()))
        before = position
        position = before.play(moves[-1])
        if mirror:
            mirror.follow(before, position)


class _Mirror:
    """The same game on the turned board. Moves are matched by the boards that they give, whatever their numbers are."""

    def __init__(self, game: Game, which: int) -> None:
        self._game = game
        self._which = which
        self._images = cell_images(game)[which]
        self._sources = np.argsort(self._images)
        start = game.start().board()
        self._candidates = {game.set_up(start.flat[self._sources].reshape(start.shape), 0)}

    def follow(self, before: Position, after: Position) -> None:
        """There may be several candidates for a while, where moves differ only in what they leave in the memory."""
        game = self._game
        wanted = after.board().flat[self._sources].tobytes()
        actions = np.array([after.moves[-1], *before.legal_actions()])
        usual, *legal = usual_images(game, actions, np.full(len(actions), self._which)).tolist()
        candidates = [candidate for candidate in self._candidates if len(candidate.legal_actions()) == len(legal)]
        if not candidates:
            self._fail("the legal moves before the last one differ")

        def matching(candidate: Position, tried: list[int]) -> set[Position]:
            played = map(candidate.play, tried)
            return {one for one in played if one.board().tobytes() == wanted and one.to_move == after.to_move}

        found: set[Position] = set()
        for candidate in candidates:
            is_usual = candidate.legal_actions() == sorted(legal) and game.action_kind != "names"
            found |= (is_usual and matching(candidate, [usual])) or matching(candidate, candidate.legal_actions())
        if not found:
            self._fail("no move has the effect of the last one")
        self._candidates = {one for one in found if (one.is_over, one.winner) == (after.is_over, after.winner)}
        if not self._candidates:
            self._fail("the result differs")

    def _fail(self, difference: str) -> NoReturn:
        names = square_names(self._game.rows, self._game.columns)
        source, image = next((names[cell], names[image]) for cell, image in enumerate(self._images) if image != cell)
        raise RulesError(
            f"a false symmetry (the one that takes {source} to {image}): on the turned board, {difference}"
        )
