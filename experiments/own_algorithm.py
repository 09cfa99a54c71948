"""A user's own algorithm in an experiment: a generator `learn(game, seed)` that yields `(steps, player)`.

It may take a third argument, a function that gives the share of its budget that is spent.
"""

import contextlib
import inspect
import numbers
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..agents.networks.checkpoint import snapshots_of
from ..agents.specs import is_spec
from ..core.clock import awake_time
from ..core.errors import PlygroundError, has_module, one_line, quote
from ..core.files import write_csv
from ..core.kernels.bits import derive_seed
from ..core.kernels.jit import compiler
from ..core.machine import one_core
from ..core.user_code import import_named
from ..evaluation.matches import evaluate
from ..games.game import Game
from ..training.defaults import DEFAULT_MINUTES
from ..training.own_loop import LearnedPlayer
from ..training.request import Request
from ..training.run.budget import Budget
from ..training.run.folder import METRICS_FILE, RunFolder
from ..training.run.monitor import COLUMNS, score_column
from ..training.settings import Config

_FORM = "a generator function learn(game, seed) that yields (steps, player) as it trains"


class Trained(NamedTuple):
    player: Any
    steps: int
    seconds: float  # inside the generator


def _function(algorithm: Any) -> Any:
    learn = import_named(algorithm) if isinstance(algorithm, str) else algorithm
    if not _takes(learn, 2) and not _takes(learn, 3):
        raise PlygroundError(f"algorithm must be dqn, alphazero or {_FORM}, not {quote(algorithm)}")
    return learn


def _takes(learn: Any, count: int) -> bool:
    try:
        inspect.signature(learn).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _wants_progress(learn: Any) -> bool:
    """A third parameter with a default may be for something else, unless it has that name."""
    return not _takes(learn, 2) or (_takes(learn, 3) and list(inspect.signature(learn).parameters)[2:3] == ["progress"])


class _Stopwatch:
    """The time since the generator last took over, less that of compiling, which our own runs are not charged."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._started = self._now()

    @property
    def seconds(self) -> float:
        return max(0.0, self._now() - self._started)

    @staticmethod
    def _now() -> float:
        return awake_time() - compiler().seconds


def own_settings(game: Game, request: Request, scoring: dict[str, Any]) -> dict[str, Any]:
    """An arm's settings. Nothing is filled in but the budget and the scoring, since nothing else applies."""
    _function(request.user_algorithm)
    budget = {} if request.settings.keys() & {"steps", "minutes"} else {"minutes": DEFAULT_MINUTES}
    return {"game": game.name} | budget | scoring | request.settings


def _yields(learn: Any, game: Game, seed: int, progress: Callable[[], float]) -> Iterator[Any]:
    try:
        made = learn(game, seed, progress) if _wants_progress(learn) else learn(game, seed)
        if not isinstance(made, Iterator):
            raise PlygroundError(f"your algorithm must be {_FORM}, and it returned {quote(made)}")
        yield from made
    except PlygroundError:
        raise
    except (Exception, SystemExit) as error:
        raise PlygroundError(f"your algorithm raised {one_line(error)}") from error


def _checked(found: Any, before: Trained, seconds: float) -> Trained:
    steps, player = found if isinstance(found, tuple | list) and len(found) == 2 else (None, None)
    if not isinstance(steps, numbers.Real) or not float(steps).is_integer():
        raise PlygroundError(f"your algorithm must yield (steps, player), with whole steps, not {quote(found)}")
    if (steps := int(float(steps))) < before.steps:
        raise PlygroundError(f"your algorithm yielded {steps:,} steps after {before.steps:,}: yield the total so far")
    if not is_spec(player) and not callable(getattr(player, "act", None)):
        raise PlygroundError(f"your algorithm must yield a player with an act(position) method, not {quote(player)}")
    return Trained(player, steps, before.seconds + seconds)


def _one_torch_thread() -> contextlib.AbstractContextManager[None]:
    if not has_module("torch"):
        return contextlib.nullcontext()
    from ..agents.networks.torch.network import torch_threads

    return torch_threads(1)


@contextlib.contextmanager
def own_run(game: Game, request: Request, settings: dict[str, Any], seed: int, folder: Path) -> Iterator[Trained]:
    """Follow the generator to its budget, and write metrics.csv. The generator stays open while its player is used."""
    config = Config(**settings)
    budget = Budget(game, config)
    against = config.score_against or ()
    rows: list[list[Any]] = [[*COLUMNS, *map(score_column, against)]]

    def score(now: Trained, milestones: int) -> None:
        results = evaluate(game, now.player, against, config.score_games, seed=derive_seed(seed, len(rows)) % 2**53)
        known = {"steps": now.steps, "seconds": round(now.seconds, 5)}
        rows.extend([[*map(known.get, COLUMNS), *(round(match.score, 5) for match in results.results)]] * milestones)
        write_csv(folder / METRICS_FILE, rows)
        if isinstance(now.player, LearnedPlayer):
            checkpoint = now.player.checkpoint(now.steps)
            stored.add_snapshot(now.steps, checkpoint)
            stored.write_model(checkpoint)

    def progress() -> float:
        return budget.progress(now.steps, now.seconds + stopwatch.seconds)

    folder.mkdir(parents=True, exist_ok=True)
    stored = RunFolder(folder, resuming=False)
    for earlier in (stored.model, *snapshots_of(folder).values()):  # of a try that was stopped, and now starts again
        earlier.unlink(missing_ok=True)
    yields: Any = _yields(_function(request.user_algorithm), game, seed, progress)
    with _one_torch_thread(), one_core(), contextlib.closing(yields):
        now = Trained(None, 0, 0.0)
        scored = None
        stopwatch = _Stopwatch()
        for found in yields:
            now = _checked(found, now, stopwatch.seconds)
            passed = budget.passed(now.steps, now.seconds) - (len(rows) - 1)  # milestones, since the last row
            if passed:
                score(now, passed)
                scored = now
            if budget.progress(now.steps, now.seconds) >= 1:
                break
            stopwatch.restart()
        if now.player is None:
            raise PlygroundError(f"your algorithm ended without a yield: it must be {_FORM}")
        if scored is not now:
            score(now, 1)
        yield now
