"""The games that a run learns from, with any labels. They are read once, and known again by their files' digests."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..agents.networks.network import LegalValues
from ..core.advice import argument, in_callers_terms
from ..core.errors import PlygroundError
from ..core.progress import Bar
from ..games.formats.dataset_files import LABELS, SCALES, SUFFIX, array_names, read_labelled
from ..games.formats.folders import checked_paths, files_at
from ..games.formats.game_files import read_files
from ..games.game import Game
from ..games.histories import Histories, Labels, replayed
from ..games.position import Position, origin_of


def game_key(final: Position, lead: float) -> bytes:
    """The same for games with the same start, moves and result."""
    return hashlib.blake2b(repr((origin_of(final), final.moves, lead)).encode(), digest_size=12).digest()


def load_labels(game: Game, paths: Sequence[Path], games: Histories, numbers: Mapping[bytes, int]) -> Labels | None:
    """For the games that were read from `paths`, with their `numbers` by `game_key`. A game keeps its first labels."""
    labelled = list(_with_usable_labels(game, paths))
    if not labelled:
        return None
    firsts = np.full(len(games.actions), -1, np.int64)
    margin_scales = np.zeros(len(games.actions), np.float32)
    is_exact = np.zeros(len(games.actions), bool)
    values = bytearray()
    held = 0
    for path in labelled:
        for one in read_labelled(game, path):
            number = numbers[game_key(one.final, one.lead)]
            plies = slice(*games.bounds[number : number + 2])
            if firsts[plies.start] >= 0:
                continue
            is_legal = game.observe(replayed(game, games, np.array([number])).states)[1].view(bool)
            counts = is_legal.sum(axis=1)
            labels = one.labels[is_legal]
            if not np.isfinite(labels).all() or not (np.isfinite(one.scales) & (one.scales >= 0)).all():
                raise PlygroundError(f"{path} has been altered: a legal action has no label, or a label has no scale")
            units, margin_scales[plies], is_exact[plies] = one.scales.T
            firsts[plies] = held + np.cumsum(counts) - counts
            values += _standings(labels, np.repeat(units, counts)).astype(np.float16).tobytes()
            held += len(labels)
    return Labels(firsts, np.frombuffer(values, np.float16), margin_scales, is_exact)


def _with_usable_labels(game: Game, paths: Sequence[Path]) -> Iterator[Path]:
    for path in (path for path in paths if path.suffix.lower() == SUFFIX):
        names = array_names(game, path)
        if {LABELS, SCALES} <= names:
            yield path
        elif LABELS in names:
            logging.getLogger("plyground").warning(
                "The scale of the labels in %s is unknown, as it is in a dataset of version 1 or for a player of your "
                "own, so the run learns from its moves and results. To label it again, give it to %s with "
                "a built-in %s.",
                path.name,
                in_callers_terms("dataset --from", "dataset(..., files=...)"),
                argument("label"),
            )


def _standings(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From -1 to 1. A win or a loss that a search has found is a full one."""
    squashed = np.where(units > 0, np.tanh(labels / np.where(units > 0, units, 1)), labels)
    return np.asarray(squashed.clip(-1, 1))


def label_values(
    game: Game, labels: Labels, states: np.ndarray, plies: np.ndarray, margin_scale: float | None
) -> LegalValues:
    """For plies that have labels, on the scale of a run with this `margin_scale`."""
    facts = game.inspect(states)
    actions = facts.actions
    counts = facts.counts
    places = np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    values = labels.values[labels.firsts[plies, None] + places].astype(np.float32)
    theirs = labels.margin_scales[plies]
    if margin_scale:
        other = (theirs > 0) & (theirs != np.float32(margin_scale))
        with np.errstate(divide="ignore"):  # A full win is one on any scale.
            values[other] = np.tanh(np.arctanh(values[other]) * theirs[other, None] / margin_scale)
    else:  # An estimated lead does not say who wins, so it stays as it is.
        exact = labels.is_exact[plies]
        values[exact] = np.sign(values[exact])
    return LegalValues(counts.copy(), actions, values)


MAX_GAMES = 10_000_000


class Source(NamedTuple):
    path: str  # absolute, so that a run resumes from any folder
    digest: str


def sources_of(given: Sequence[str]) -> list[Source]:
    return [Source(str(path.absolute()), _digest_of(files_at(path))) for path in checked_paths(given)]


def _digest_of(files: Sequence[Path]) -> str:
    """Of what they hold, one after the other."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def same_sources(stored: list[Source], named: Sequence[str], given: Sequence[str] | None) -> list[Source]:
    """For a resumed run. `named` is its `data` setting, and `given` says where any moved files are now."""
    paths = [source.path for source in stored]
    try:
        sources = sources_of(given or (paths if all("*" in path or Path(path).exists() for path in paths) else named))
    except PlygroundError as error:
        raise PlygroundError(f"{error}; if the run's games have moved, say where with {argument('data')}") from None
    if len(sources) != len(stored):
        raise PlygroundError(
            f"this run learns from {len(stored)} files, not {len(sources)}: give the same {argument('data')}"
        )
    for new, old in zip(sources, stored, strict=True):
        if new.digest != old.digest:
            how = "has changed since the run began" if new.path == old.path else f"differs from the run's {old.path}"
            raise PlygroundError(f"{new.path} {how}: restore that file, or start a new run with {argument('init')}")
    return sources


def load_games(game: Game, sources: Sequence[Source], progress: bool) -> Histories:
    """A game that comes again, with the same moves and result, counts once."""
    paths = [file for source in sources for file in files_at(Path(source.path))]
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
