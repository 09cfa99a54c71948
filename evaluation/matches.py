"""Matches of paired games: each opening is played twice, with the seats swapped."""

import collections
import contextlib
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..agents.player import ForfeitError
from ..agents.specs import PlayerLike, check_network_is_used, is_spec, public_name
from ..core.advice import argument
from ..core.documents import Block, Shown, Table
from ..core.errors import PlygroundError, check_seed, whole_number
from ..core.files import File
from ..core.kernels.bits import derive_seed
from ..core.options import keywords_of
from ..core.progress import Bar
from ..games.formats.records import GameRecord, RecordWriter
from ..games.game import Game
from ..games.knowledge import alphabeta_spec
from ..games.registry import GAMES, make_game
from .parallel.jobs import Workers
from .parallel.pools import Roster, shown_name
from .playing import GameTask, OpeningList, Openings, make_openings, referee
from .statistics import SequentialTest, SprtResult, effective_games, score_interval

MAX_GAMES = 10_000_000
DEFAULT_GAMES = 200
MOST_TESTED_GAMES = 20_000
DEFAULT_OPPONENTS = ("random", *(f"alphabeta:depth={depth}" for depth in (1, 2, 4, 6)))


@dataclass(frozen=True)
class MatchOptions:
    """The keywords of `match`, `evaluate` and `tournament`."""

    opening_plies: int | None = None
    openings: OpeningList | None = None
    seed: int = 0
    jobs: int = 1
    record: File | None = None
    progress: bool = False
    network: Any = None
    cluster: Any = None


@dataclass(frozen=True)
class MatchResult(Shown):
    """From `player`'s side. A score is (wins + draws / 2) / games."""

    game: str
    player: str
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    score_first: float  # in the games where `player` had the first seat
    score_second: float
    interval: tuple[float, float]  # 95%
    distinct_games: int
    effective_games: float = field(repr=False)  # what the interval rests on
    sprt: SprtResult | None = field(default=None, repr=False)

    def _blocks(self) -> list[Block]:
        return match_blocks([self])


@dataclass(frozen=True)
class Evaluation(Shown):
    game: str
    player: str
    results: list[MatchResult]

    def _blocks(self) -> list[Block]:
        return match_blocks(self.results)


def match_blocks(results: Sequence[MatchResult]) -> list[Block]:
    """One player's matches as a table, with what a reader must know of them."""
    first = results[0]
    headers = ["Against", "Win", "Draw", "Loss", "Score", "95% interval", "First", "Second", "Distinct"]
    rows = [
        [
            *(one.opponent, one.wins, one.draws, one.losses),
            f"{one.score:.3f}",
            "{:.3f}-{:.3f}".format(*one.interval),
            f"{one.score_first:.3f}",
            f"{one.score_second:.3f}",
            one.distinct_games,
        ]
        for one in results
    ]
    blocks: list[Block] = [f"{first.player} at {first.game}, {first.games:,} games a match", Table(headers, rows)]
    if (test := first.sprt) is not None:
        games = argument("games")
        verdict = {
            "high": f"Decided: the player leads by more than {test.low:g} Elo.",
            "low": f"Decided: the player does not lead by as much as {test.high:g} Elo.",
            "undecided": f"Undecided between leads of {test.low:g} and {test.high:g} Elo: allow more {games}.",
        }
        blocks.append(f"{verdict[test.decision]} (log-likelihood ratio {test.llr:+.2f})")
    if any(2 * result.distinct_games < result.games for result in results):
        more = argument("opening_plies")
        blocks.append(f"Many games were repeats, which do not narrow the interval. More {more} would vary them.")
    return blocks


def _tasks(openings: Openings, a: str, b: str, pairs: int, seed: int) -> Iterator[GameTask]:
    for pair in range(pairs):
        opening = openings.text(pair, seed)
        for swap, players in enumerate([(a, b), (b, a)]):
            # 53 bits, so that any JSON reader keeps a record's seed whole.
            yield GameTask(openings.game, players, opening, derive_seed(seed, 2 * pair + swap) % 2**53)


def _tally(
    records: Iterable[GameRecord], game: Game, a: str, b: str, pairs: int, test: SequentialTest | None
) -> MatchResult:
    scores = np.empty((pairs, 2))
    fingerprints = np.empty((pairs, 2), np.int64)
    seen: set[bytes] = set()
    for index, record in enumerate(records):
        pair, seat = divmod(index, 2)
        scores[pair, seat] = 0.5 if record.winner is None else record.winner == seat
        fingerprints[pair, seat] = hash((record.start, record.moves))
        if test is not None and seat == 1 and fingerprints[pair].tobytes() not in seen:  # A repeat is no evidence.
            seen.add(fingerprints[pair].tobytes())
            test.add(float(scores[pair].mean()))
            if test.result().decision != "undecided":
                scores = scores[: pair + 1]
                fingerprints = fingerprints[: pair + 1]
                break
    pair_scores = scores.mean(axis=1)
    distinct_pairs = len(np.unique(fingerprints, axis=0))
    return MatchResult(
        game=game.name,
        player=shown_name(a),
        opponent=shown_name(b),
        games=scores.size,
        wins=int((scores == 1).sum()),
        draws=int((scores == 0.5).sum()),
        losses=int((scores == 0).sum()),
        score=float(scores.mean()),
        score_first=float(scores[:, 0].mean()),
        score_second=float(scores[:, 1].mean()),
        interval=score_interval(pair_scores, distinct_pairs),
        distinct_games=len(np.unique(fingerprints)),
        effective_games=effective_games(pair_scores, distinct_pairs),
        sprt=None if test is None else test.result(),
    )


def _with_public_names(record: GameRecord) -> GameRecord:
    """A file of records is handed on, so its players' names have no folder and no command."""
    first, second = map(public_name, record.players)
    return replace(record, players=(first, second))


def _note_forfeits(forfeits: Iterable[ForfeitError]) -> None:
    alike = collections.defaultdict(list)
    for forfeit in forfeits:
        alike[forfeit.player, forfeit.cause].append(forfeit)
    for first, *others in alike.values():
        lost = f"{1 + len(others):,} games" if others else "one game"
        logging.getLogger("plyground").warning("%s. It lost %s in that way.", first, lost)


def play_matches(
    game: Game,
    players: Sequence[PlayerLike],
    pairings: Sequence[tuple[int, int]],
    games: int | None,
    options: MatchOptions,
    same_openings: bool = True,
    test: SequentialTest | None = None,
) -> list[MatchResult]:
    """One match for each pairing of indices into `players`. A `test` may stop a single match early."""
    seed = check_seed(options.seed)
    workers = Workers(options.jobs, options.cluster)
    starts = make_openings(game, options.opening_plies, options.openings)
    if games is None:
        games = 2 * len(starts.listed) or (MOST_TESTED_GAMES if test else DEFAULT_GAMES)
    pairs = (whole_number("games", games, 1, MAX_GAMES) + 1) // 2
    total = 2 * pairs * len(pairings)
    check_network_is_used(players, game, options.network)
    with contextlib.ExitStack() as stack:
        roster = stack.enter_context(Roster(options.network))
        keys = [roster.add(game, player) for player in players]
        writer = stack.enter_context(RecordWriter(options.record))
        bar = stack.enter_context(Bar("Playing", total, options.progress and not roster.has_human))
        tasks = itertools.chain.from_iterable(
            _tasks(starts, keys[a], keys[b], pairs, seed if same_openings else derive_seed(seed, -2 - number))
            for number, (a, b) in enumerate(pairings)
        )
        played = stack.enter_context(contextlib.closing(workers.run(referee, tasks, roster, total)))
        forfeits: list[ForfeitError] = []

        def next_match() -> Iterator[GameRecord]:
            for finished, forfeit in itertools.islice(played, 2 * pairs):
                if forfeit is not None:
                    forfeits.append(forfeit)
                writer.write(_with_public_names(finished))
                bar.advance()
                yield finished

        results = [_tally(next_match(), game, keys[a], keys[b], pairs, test) for a, b in pairings]
        if results[-1].games == 2 * pairs:
            next(played, None)  # Lets the workers close their players and leave by themselves.
    _note_forfeits(forfeits)
    return results


def usual_opponents(game: Game) -> Sequence[str]:
    """A game that is not a standard one may have too many moves for a deep search, or have no evaluation function."""
    if game.name in GAMES:
        return DEFAULT_OPPONENTS
    known = game.knowledge
    is_slow = known.ply_cost * known.game_length > 1000  # At a thousand simulations, a match would take many minutes.
    branching_factor = known.turn_branching_factor or known.branching_factor
    depths = (1, 2, 4) if branching_factor <= 20 else (1, 2)
    searches = [alphabeta_spec(game, turns) for turns in depths]
    if known.yardstick and known.yardstick not in searches:
        return "random", *searches, known.yardstick
    return "random", *searches, f"mcts:sims={100 if is_slow else 1000}"


@keywords_of(MatchOptions)
def evaluate(
    game: Game | str,
    player: PlayerLike,
    against: PlayerLike | Sequence[PlayerLike] | None = None,
    games: int | None = None,
    **options: Any,
) -> Evaluation:
    """One match against each opponent, on the same openings. The default is random, and alpha-beta at 1, 2, 4 and 6."""
    game = make_game(game)
    against = usual_opponents(game) if against is None else against
    opponents: list[PlayerLike] = list(against) if isinstance(against, Sequence) and not is_spec(against) else [against]  # type: ignore[list-item]
    if not opponents:
        raise PlygroundError("the list of opponents is empty")
    pairings = [(0, index + 1) for index in range(len(opponents))]
    results = play_matches(game, [player, *opponents], pairings, games, MatchOptions(**options))
    return Evaluation(game.name, results[0].player, results)


@keywords_of(MatchOptions)
def match(
    game: Game | str, a: PlayerLike, b: PlayerLike, games: int | None = None, *, sprt: Any = None, **options: Any
) -> MatchResult:
    """Play `games` single games (200, or two for each listed opening), rounded up to even. Scores are A's.

    With `sprt=(low, high)`, stop as soon as the games show which of those leads in Elo is nearer to A's.
    """
    test = None if sprt is None else SequentialTest(sprt)
    return play_matches(make_game(game), [a, b], [(0, 1)], games, MatchOptions(**options), test=test)[0]
