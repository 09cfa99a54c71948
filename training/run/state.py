"""A run's training state: its header, and the one upgrade that brings an older release's state to today's version."""

import contextlib
import functools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.networks.checkpoint import network_header, read_checkpoint, snapshots_of
from ...agents.networks.network import Network, Tensors
from ...agents.networks.storage import prefixed, section, unpack
from ...core.advice import argument
from ...core.errors import CheckpointError, PlygroundError, quote
from ...evaluation.stored_games import Source
from ...games.formats.records import had_another_draw
from ...games.game import Game
from ...games.position import Position, state_of
from ...games.state import ONGOING
from ..replay import ply_type
from ..request import resolve
from ..settings import Config, as_dict, checked_settings
from .budget import Budget, Ramp
from .folder import STATE_FILE, STATE_KIND, STATE_VERSION, check_holds_a_run
from .judging import Best
from .monitor import Metrics

# What the first release's runs and experiments mean by the settings that they do not store.
FIRST_RELEASE: dict[str, Any] = {"workers": 1, "algorithm": "dqn"}
_MAX_STATE_BYTES = 2**36  # more than the limits on a network and a replay buffer allow


@dataclass
class RunState:
    """Where a run stands, apart from its loop and its judge."""

    budget: Budget
    best: Best
    device: str
    hooks: list[str]
    fitted_envs: bool  # whether `envs` was chosen to suit the budget, and not by the user
    seconds: float = 0.0  # when this process took the run up
    metrics: list[Metrics] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)  # the files of the `data` setting
    init_steps: int = 0  # the plies that the network had learned from before this run

    @property
    def config(self) -> Config:
        return self.budget.config

    def header(self, steps: int, seconds: float) -> dict[str, Any]:
        return {
            **network_header(self.best.network),
            "config": as_dict(self.config),
            "steps": steps,
            "seconds": seconds,
            "best_steps": self.best.steps,
            "init_steps": self.init_steps,
            "ramp": self.budget.ramp,
            "device": self.device,
            "hooks": self.hooks,
            "fitted_envs": self.fitted_envs,
            "metrics": self.metrics,
            "sources": self.sources,
        }

    @classmethod
    def from_header(cls, header: dict[str, Any], best: Network) -> "RunState":
        config = Config(**checked_settings(header["config"]))
        return cls(
            budget=Budget(best.game, config, Ramp(*header["ramp"]) if header["ramp"] else None),
            best=Best(best, header["best_steps"]),
            device=header["device"],
            hooks=header["hooks"],
            fitted_envs=header["fitted_envs"],
            seconds=header["seconds"],
            metrics=header["metrics"],
            sources=[Source(str(path), digest) for path, digest in header["sources"]],
            init_steps=header["init_steps"],
        )


class SavedState(NamedTuple):
    path: Path  # of the run's folder
    header: dict[str, Any]
    tensors: Tensors


def read_state(run: Path, game: Game) -> SavedState:
    """In today's version, whichever release wrote it."""
    check_holds_a_run(run)
    saved = SavedState(run, *unpack(run / STATE_FILE, STATE_KIND, STATE_VERSION, _MAX_STATE_BYTES))
    with reading_state(saved, game):
        if saved.header["game"] != game.name:
            raise CheckpointError(f"{run} is a checkpoint for {saved.header['game']}, not for {game.name}")
        _upgrade(saved, game)
    return saved


@contextlib.contextmanager
def reading_state(saved: SavedState, game: Game) -> Iterator[None]:
    """A block that trusts what a state holds. If it cannot, the user gets one line."""
    try:
        yield
    except PlygroundError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        if game.is_users and "rules" not in saved.header:  # An older state can tell only by its games in progress.
            raise CheckpointError(
                f"the games in {saved.path} do not fit {game.name}, so the rules have changed since it was trained: "
                f"restore them, or carry its weights over to a new run with {argument('init')}"
            ) from None
        raise CheckpointError(f"the training state in {saved.path} does not fit its settings: {quote(error)}") from None


def _upgrade(saved: SavedState, game: Game) -> None:
    """Each step takes a state one version on, in place."""
    steps = {1: _from_version_1, 2: _from_version_2, 3: _from_version_3}
    for version in range(saved.header["version"], STATE_VERSION):
        steps[version](saved, game)


def _from_version_1(saved: SavedState, game: Game) -> None:
    """The first release could not extend a run smoothly, and had no hooks, no metrics and no other device."""
    _, header, tensors = saved
    settings = checked_settings(header["config"]) | FIRST_RELEASE
    unfitted = {name: value for name, value in settings.items() if name != "envs"}
    header["fitted_envs"] = resolve(game, unfitted).config.envs == settings["envs"]
    header.update(ramp=None, device="cpu", hooks=[], metrics=[])
    tensors["replay/written"] = tensors["replay/added"]


def _from_version_2(saved: SavedState, game: Game) -> None:
    """Every board was two bitboards: the mover's discs, and the other side's."""
    tensors = saved.tensors
    old = tensors["replay/plies"].view(ply_type(2))
    plies = np.empty(len(old), ply_type(game.encoding.words))
    plies["state"] = _states_of_bitboards(game, old["state"])
    plies["target"] = old["target"]
    plies["action"] = old["action"]
    tensors["replay/plies"] = plies.view(np.uint8)
    tensors["actor/states"] = _states_of_bitboards(game, tensors.pop("actor/boards"))


def _states_of_bitboards(game: Game, boards: np.ndarray) -> np.ndarray:
    """They are still a bitboard game's state. A defined game also marked the second player's turn, by squares set in
    both words: one empty square or, on a full board, two of the mover's or three of the other side's.
    """
    if game.definition is None:
        return boards
    own, other = (boards.T[..., None, None] >> game.squares & 1).astype(np.int8)
    marks = np.bitwise_count((boards[:, 0] & boards[:, 1]).view(np.uint64))
    cells = own - other + own * other * np.array([0, 0, 1, -1], np.int8)[marks, None, None]
    seats = (marks > 0).astype(np.int8)
    return game.encoding.states_of(cells * (1 - 2 * seats[:, None, None]), seats)


def _from_version_3(saved: SavedState, game: Game) -> None:
    """Each algorithm had counters of its own, a rating had no references, and checkers had another draw."""
    _, header, tensors = saved
    header["config"] = FIRST_RELEASE | header["config"]
    header.setdefault("sources", [])
    header["init_steps"] = 0
    header["config"] = _unsettable_ingredients(saved) | header["config"]
    tensors["steps"] = tensors["updated_to"] = np.array(header["steps"])
    if "counters" in tensors:
        tensors["rounds"] = tensors.pop("counters")[0]
    if had_another_draw(game) and "actor/states" in tensors:
        _recount_quiet_plies(game, tensors)
    _add_references(saved)


def _unsettable_ingredients(saved: SavedState) -> dict[str, Any]:
    """What every run had before these became settings."""
    ingredients: dict[str, Any] = {"buffer": 0, "symmetries": True, "final_rate": 0.0}
    if "loss" not in saved.header["hooks"]:
        ingredients["loss"] = "cross_entropy"
    if section(saved.tensors, "learner/frozen") or saved.header["network"]["name"] in ("mlp", "conv"):
        ingredients["double"] = True  # It has a value for each action.
    return ingredients


def _recount_quiet_plies(game: Game, tensors: Tensors) -> None:
    """A board's memory holds the count of the earlier rule, so its state is made again from its moves."""
    boards = section(tensors, "actor")
    for index, moves in enumerate(boards["history"]):
        position = functools.reduce(Position.play, moves[: boards["plies"][index]].tolist(), game.start())
        if boards["result"][index] != ONGOING and not position.is_over:  # That rule has just drawn it.
            position = game.start()
            boards["result"][index] = ONGOING
            boards["plies"][index] = boards["to_move"][index] = 0
        boards["states"][index] = state_of(position)[0]


def _add_references(saved: SavedState) -> None:
    """The anchor is the first snapshot, where that is still to be had."""
    run, header, tensors = saved
    has_init = "init" in header["config"]
    snapshots = snapshots_of(run)
    earliest = min(snapshots, default=1)
    networks = {}
    first = anchor = None
    if section(tensors, "first"):
        first = earliest
        networks[first] = section(tensors, "first")
    if snapshots and not has_init:
        with contextlib.suppress(CheckpointError):
            networks.setdefault(earliest, read_checkpoint(snapshots[earliest]).tensors)
            anchor = earliest
    if anchor is None and (header["best_steps"] or has_init):
        anchor = header["best_steps"]
        networks[anchor] = section(tensors, "best")
        if anchor:
            logging.getLogger("plyground").warning(
                "This run did not keep the network that its elo counts from. From here on, elo counts from its model "
                "of %s moves.",
                f"{anchor:,}",
            )
    header["judging"] = {"first": first, "references": [] if anchor is None else [anchor], "matches": []}
    header["judging"]["intervals"] = {}
    for steps, network in networks.items():
        tensors.update(prefixed(f"kept/{steps}", network))
