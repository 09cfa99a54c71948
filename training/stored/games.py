"""The games that a run learns from: read once, held at a byte or two a ply, and known again by their files' digests."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import PlygroundError
from ...core.progress import Bar
from ...evaluation.formats.game_files import checked_files, read_files
from ...games.game import Game
from ...games.histories import Histories
from ...games.position import Position
from .labels import game_key, load_labels

MAX_GAMES = 10_000_000


class Source(NamedTuple):
    path: str  # absolute, so that a run resumes from any folder
    digest: str


def sources_of(given: Sequence[str]) -> list[Source]:
    sources = []
    for path in checked_files(given):
        with path.open("rb") as file:
            sources.append(Source(str(path.absolute()), hashlib.file_digest(file, "sha256").hexdigest()))
    return sources


def same_sources(stored: list[Source], named: Sequence[str], given: Sequence[str] | None) -> list[Source]:
    """For a resumed run. `named` is its `data` setting, and `given` says where any moved files are now."""
    paths = [source.path for source in stored]
    try:
        sources = sources_of(given or (paths if all(Path(path).exists() for path in paths) else named))
    except PlygroundError as error:
        raise PlygroundError(f"{error}; if the run's games have moved, say where with --data") from None
    if len(sources) != len(stored):
        raise PlygroundError(f"this run learns from {len(stored)} files, not {len(sources)}: give the same --data")
    for new, old in zip(sources, stored, strict=True):
        if new.digest != old.digest:
            how = "has changed since the run began" if new.path == old.path else f"differs from the run's {old.path}"
            raise PlygroundError(f"{new.path} {how}: restore that file, or start a new run with --init")
    return sources


def load_games(game: Game, sources: Sequence[Source], progress: bool) -> Histories:
    """A game that comes again, with the same moves and result, counts once."""
    paths = [Path(source.path) for source in sources]
    numbers: dict[bytes, int] = {}
    usable: set[str] = set()  # the files that are not passed over
    counts = dict.fromkeys(("repeated", "with no moves"), 0)

    def distinct(bar: Bar) -> Iterator[tuple[Position, float]]:
        for number, one in enumerate(read_files(game, paths)):
            if number == MAX_GAMES:
                raise PlygroundError(f"a run learns from at most {MAX_GAMES:,} games, and {one.file} passes that")
            if number % 1000 == 0:
                bar.update(number, f"{number:,} games")
            usable.add(one.file)
            key = game_key(one.final, one.lead)
            if one.final.moves and key not in numbers:
                numbers[key] = len(numbers)
                yield one.final, one.lead
            else:
                counts["repeated" if one.final.moves else "with no moves"] += 1

    with Bar("Reading", None, progress) as bar:
        games = Histories.of(game, distinct(bar))
        if not len(games.starts):
            raise PlygroundError(f"no game in {sources[0].path} has a move, so there is nothing to learn from")
        read = [path for path in dict.fromkeys(paths) if str(path) in usable]
        games = games._replace(labels=load_labels(game, read, games, numbers))
        told = [f"Games to learn from: {len(games.starts):,}, with {len(games.actions):,} plies."]
        if games.labels is not None:
            told.append(f"Plies with labels: {np.count_nonzero(games.labels.firsts >= 0):,}.")
        if unfinished := int(np.isnan(games.results).sum()):
            told.append(f"Unfinished: {unfinished:,}.")
        if left_out := " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count):
            told.append(f"Left out: {left_out}.")
        bar.note(" ".join(told))
    return games
