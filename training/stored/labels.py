"""A dataset's labels: from their player's scale into memory, and from there to a run's own scale."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...agents.networks.afterstates import LegalValues
from ...core.errors import PlygroundError
from ...evaluation.formats.dataset_files import LABELS, SCALES, SUFFIX, array_names, read_labelled
from ...games.game import Game
from ...games.histories import Histories, Labels, replayed
from ...games.position import Position, origin_of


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
    values, held = bytearray(), 0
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
                "own, so the run learns from its moves and results. To label it again, give it to dataset --from with "
                "a built-in --label.",
                path.name,
            )


def _standings(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From -1 to 1. A win or a loss that a search has found is a full one."""
    squashed = np.where(units > 0, np.tanh(labels / np.where(units > 0, units, 1)), labels)
    return np.asarray(squashed.clip(-1, 1))


def label_values(
    game: Game, labels: Labels, states: np.ndarray, plies: np.ndarray, margin_scale: float | None
) -> LegalValues:
    """For plies that have labels, on the scale of a run with this `margin_scale`."""
    actions, facts = game.survey(states)
    counts = facts[:, 0]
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
