"""`check`: random games that look for a broken rule."""

import random
from dataclasses import dataclass

import numpy as np

from ..core.errors import RulesError, check_seed, whole_number
from .game import Game, Position
from .position import bitboards, move_list
from .registry import make_game
from .rules import MAX_PLIES
from .symmetry import turned

DEFAULT_GAMES = 300


@dataclass(frozen=True)
class CheckResult:
    game: str
    games: int
    plies: int
    longest: int
    first_wins: int
    draws: int
    second_wins: int
    symmetries: int  # the identity included


def check(game: Game | str, games: int = DEFAULT_GAMES, *, seed: int = 0) -> CheckResult:
    """Play random games. Raises `PlygroundError`, naming the first broken rule and the moves that show it."""
    game, generator = make_game(game), random.Random(check_seed(seed))
    lengths, winners = [], []
    for _ in range(whole_number("games", games, 1, 1_000_000)):
        moves: list[int] = []
        try:
            winners.append(_play(game, generator, moves).winner)
        except RulesError as error:
            shown = f"after the moves {move_list(game, moves)}" if moves else "at the start"
            raise RulesError(f"{game.name} breaks a rule {shown}: {error}") from None
        lengths.append(len(moves))
    results = (winners.count(winner) for winner in (0, None, 1))
    return CheckResult(game.name, games, sum(lengths), max(lengths), *results, len(game.symmetries))  # type: ignore[call-arg]


def _play(game: Game, generator: random.Random, moves: list[int]) -> Position:
    """`moves` follows the game, so that it holds those that led to a failure."""
    position = game.start()
    if position.is_over:
        raise RulesError("the game is over before its first move: winner must return None while it goes on")
    while not position.is_over:
        if len(moves) == MAX_PLIES:
            raise RulesError(f"the game does not end within {MAX_PLIES} plies")
        if game.is_own:
            game.definition.try_extras(position)
        moves.append(generator.choice(position.legal_actions()))
        position, before = position.play(moves[-1]), position
        if len(game.symmetries) > 1:
            _check_symmetry(before, position, generator.randrange(1, len(game.symmetries)))
    return position


def _check_symmetry(before: Position, after: Position, which: int) -> None:
    game, actions = before.game, [after.moves[-1], *before.legal_actions()]
    boards = np.array([bitboards(before), *[bitboards(after)] * (len(actions) - 1)])
    images, (action, *legal) = (
        part.tolist() for part in turned(game, boards, np.array(actions), np.full(len(boards), which))
    )
    start = game.from_board(images[0][0], images[0][1], before.to_move)
    end = game.from_board(images[1][0], images[1][1], after.to_move)
    if start.legal_actions() != sorted(legal):
        difference = "the legal moves before the last one differ"
    elif not np.array_equal(start.play(action).board(), end.board()):
        difference = "the last move has another effect"
    elif (end.is_over, end.winner) != (after.is_over, after.winner):
        difference = "the result differs"
    else:
        return
    example = next(square for square in game.squares.ravel().tolist() if game.symmetries[which](square) != square)
    source, image = (
        f"{'abcdefgh'[square % 8]}{square // 8 + 1}" for square in (example, game.symmetries[which](example))
    )
    raise RulesError(f"a false symmetry (the one that takes {source} to {image}): on the turned board, {difference}")
