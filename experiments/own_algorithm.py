"""A user's own algorithm in an experiment: a generator `learn(game, seed)` that yields `(steps, player)`."""

import contextlib
import inspect
import numbers
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..agents.specs import is_spec
from ..core.errors import PlygroundError, one_line, quote
from ..core.files import write_csv
from ..core.kernels.bits import derive_seed
from ..core.user_code import import_named
from ..envs.vector import BoardVectorEnv
from ..evaluation.matches import evaluate
from ..games.game import Game
from ..training.defaults import DEFAULT_MINUTES
from ..training.request import Request
from ..training.run.budget import Budget
from ..training.run.folder import METRICS_FILE
from ..training.run.monitor import COLUMNS, score_column
from ..training.settings import Config

_FORM = "a generator function learn(game, seed) that yields (steps, player) as it trains"


class Trained(NamedTuple):
    player: Any
    steps: int
    seconds: float  # inside the generator


def _function(algorithm: Any) -> Any:
    learn = import_named(algorithm) if isinstance(algorithm, str) else algorithm
    try:
        inspect.signature(learn).bind("game", "seed")
    except (TypeError, ValueError):
        raise PlygroundError(f"algorithm must be dqn, alphazero or {_FORM}, not {quote(algorithm)}") from None
    return learn


def own_settings(game: Game, request: Request, scoring: dict[str, Any]) -> dict[str, Any]:
    """An arm's settings. Nothing is filled in but the budget and the scoring, since nothing else applies."""
    _function(request.user_algorithm)
    budget = {} if request.settings.keys() & {"steps", "minutes"} else {"minutes": DEFAULT_MINUTES}
    return {"game": game.name} | budget | scoring | request.settings


def _yields(learn: Any, game: Game, seed: int) -> Iterator[Any]:
    try:
        made = learn(game, seed)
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


def _warm_up(game: Game) -> None:
    """Our own algorithms do not pay for compiling either."""
    env = BoardVectorEnv(game, 2)
    env.step(np.argmax(env.reset(seed=0)[1]["action_mask"], axis=1))


@contextlib.contextmanager
def own_run(game: Game, request: Request, settings: dict[str, Any], seed: int, folder: Path) -> Iterator[Trained]:
    """Follow the generator to its budget, and write metrics.csv. The generator stays open while its player is used."""
    from ..agents.networks.torch.network import torch_threads

    config = Config(**settings)
    budget = Budget(game, config)
    against = config.score_against or ()
    rows: list[list[Any]] = [[*COLUMNS, *map(score_column, against)]]

    def score(now: Trained, milestones: int) -> None:
        results = evaluate(game, now.player, against, config.score_games, seed=derive_seed(seed, len(rows)) % 2**53)
        known = {"steps": now.steps, "seconds": round(now.seconds, 5)}
        rows.extend([[*map(known.get, COLUMNS), *(round(match.score, 5) for match in results.results)]] * milestones)
        write_csv(folder / METRICS_FILE, rows)

    _warm_up(game)
    folder.mkdir(parents=True, exist_ok=True)
    yields: Any = _yields(_function(request.user_algorithm), game, seed)
    with torch_threads(1), contextlib.closing(yields):
        now = Trained(None, 0, 0.0)
        scored = None
        started = time.perf_counter()
        for found in yields:
            now = _checked(found, now, time.perf_counter() - started)
            passed = budget.passed(now.steps, now.seconds) - (len(rows) - 1)  # milestones, since the last row
            if passed:
                score(now, passed)
                scored = now
            if budget.progress(now.steps, now.seconds) >= 1:
                break
            started = time.perf_counter()
        if now.player is None:
            raise PlygroundError(f"your algorithm ended without a yield: it must be {_FORM}")
        if scored is not now:
            score(now, 1)
        yield now
