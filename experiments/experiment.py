"""`experiment`: every combination of some settings, for each seed, with one progress bar for all the runs."""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..agents.specs import is_spec, parse_spec, spec_text
from ..core.advice import argument
from ..core.errors import PlygroundError, quote
from ..core.files import File
from ..core.machine import core_count
from ..core.options import as_list
from ..core.progress import Bar
from ..evaluation.parallel.jobs import MAX_JOBS, Workers
from ..evaluation.parallel.pools import Roster
from ..games.game import Game
from ..games.openings import WholeTurns
from ..games.registry import make_game
from ..training.run.folder import claim_new_path
from ..training.settings import USERS_OWN, setting_name
from ..training.sizes import yardstick
from .files import write_summaries
from .folder import ExperimentFolder
from .plan import Base, CodeDigests, Plan, make_plan
from .results import Experiment, summarise
from .runs import RunResult, RunTask, begun_files, do_run, is_done, read_metrics, read_result, store

_LEEWAY = 0.1  # the share of its budget by which a user's algorithm may miss it without a note


DEFAULT_SEEDS = 5
DEFAULT_GAMES = 400


def experiment(
    game: Game | str,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    config: Base | Sequence[Base] | None = None,
    seeds: int = DEFAULT_SEEDS,
    against: str | File | Sequence[str | File] | None = None,
    games: int = DEFAULT_GAMES,
    match_opening_plies: int | None = None,
    out: File | None = None,
    jobs: int = 1,
    cluster: Any = None,
    progress: bool = False,
    **settings: Any,
) -> Experiment:
    """Train each combination of the `vary` values and the `config` files with the seeds 1 to `seeds`, and compare them.

    `settings`, such as `steps`, are keywords of `train` for every arm. The same call with the same `out` does only the
    runs that are missing. `match_opening_plies` is `match`'s `opening_plies` for the games that score each run, since
    `opening_plies` here is the setting of `train`. See docs/experiments.md.
    """
    game = make_game(game)
    workers = Workers(jobs, cluster)
    if vary is not None and not isinstance(vary, Mapping):
        raise PlygroundError(f"vary must be a dict from a setting to its values, not {quote(vary)}")
    opponents = as_list(_default_opponent(game, out) if against is None else against)
    if not opponents or not all(map(is_spec, opponents)) or any(parse_spec(spec).name == "human" for spec in opponents):
        raise PlygroundError(f"against takes specs of bots or checkpoints, not {quote(against)}")
    specs = list(dict.fromkeys(spec_text(spec) for spec in opponents))
    common = {setting_name(key): value for key, value in settings.items() if value is not None}
    with contextlib.ExitStack() as stack:
        digests = stack.enter_context(CodeDigests())
        plan = make_plan(game, vary or {}, as_list(config), common, seeds, specs, games, match_opening_plies, digests)
        folder = ExperimentFolder(claim_new_path(f"{game.name}-experiment") if out is None else Path(out))
        plan = stack.enter_context(folder.holding(plan))
        _do_missing_runs(plan, folder, workers, progress)
        result = summarise(plan.outline(), plan.seeds, folder)
        write_summaries(result, plan, folder.path)
    return result


def _default_opponent(game: Game, out: File | None) -> str:
    """Where a turn has several steps, a stored plan's default may count plies, and its further runs must meet that."""
    stored = [] if out is None else ExperimentFolder(Path(out)).opponents()
    counts_plies = stored in (["alphabeta:depth=2"], ["alphabeta:depth=4"])
    return stored[0] if counts_plies and isinstance(game.opening_plies, WholeTurns) else yardstick(game)


def _do_missing_runs(plan: Plan, folder: ExperimentFolder, workers: Workers, shown: bool) -> None:
    """Seed by seed, so that an experiment that is stopped has as many runs of each arm."""
    everything = itertools.product(range(1, plan.seeds + 1), range(len(plan.arms)))
    missing = [(arm, seed) for seed, arm in everything if not is_done(folder.run_path(arm, seed))]
    if workers.cluster is None:
        workers = Workers(max(1, min(workers.jobs or MAX_JOBS, core_count(), len(missing))))
    with Roster() as roster, _RunsBar(len(missing), shown) as bar:
        roster.specs |= plan.specs()
        roster.game_files |= plan.game_files()
        where = f"{workers.jobs} at a time" if workers.cluster is None else "on the cluster"
        total = len(plan.arms) * plan.seeds
        bar.note(
            f"Experiment in {folder.path}: {len(missing)} of {total} runs to do, {where}. "
            f"To continue it later, repeat it with {argument('out', str(folder.path))}"
        )

        def tasks() -> Iterator[RunTask]:
            for arm, seed in missing:
                path = folder.run_path(arm, seed)
                bar.begin(path, f"{plan.arms[arm].name}, seed {seed}", plan.arms[arm].settings)
                begun = None if workers.cluster is None else begun_files(path)
                yield RunTask(
                    plan.game, plan.arms[arm], seed, plan.against, plan.games, plan.opening_plies, path, begun
                )

        if missing:
            with contextlib.closing(workers.run(do_run, tasks(), roster, in_order=False)) as finished:
                for path, files in finished:
                    store(path, files)
                    bar.finish(path, read_result(path))


class _BegunRun(NamedTuple):
    name: str
    settings: dict[str, Any]


class _RunsBar(Bar):
    """Runs in other processes report nothing, so it counts the milestones in their folders."""

    def __init__(self, runs: int, shown: bool) -> None:
        super().__init__("Experiment", runs, shown)
        self._runs = runs
        self._done = 0
        self._begun: dict[Path, _BegunRun] = {}
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._closed.set()
        super().__exit__(*error)

    def begin(self, folder: Path, name: str, settings: dict[str, Any]) -> None:
        self._begun[folder] = _BegunRun(name, settings)

    def finish(self, folder: Path, result: RunResult) -> None:
        self._done += 1
        name, settings = self._begun.pop(folder)
        remark = ", diverged" if result.diverged else ""
        self.note(f"{self._done}/{self._runs}  {name}: {result.score:.3f}{remark}")
        spent = max(
            result.steps / settings.get("steps", math.inf), result.seconds / 60 / settings.get("minutes", math.inf)
        )
        if settings["algorithm"] == USERS_OWN and abs(spent - 1) > _LEEWAY:
            advice = "let it yield more often" if spent > 1 else "it ended by itself"
            self.note(f"That run used {spent:.0%} of its budget, so the comparison is not even: {advice}.")

    def _watch(self) -> None:
        while not self._closed.wait(1):
            with contextlib.suppress(PlygroundError):
                begun = self._begun.copy().items()
                shares = [len(read_metrics(path)) / (run.settings["milestones"] + 1) for path, run in begun]
                self.update(self._done + sum(shares), f"{self._done} of {self._runs} runs")
