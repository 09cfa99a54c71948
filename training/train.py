"""`train`: resolve the settings of a fresh or a resumed run, put its parts together, and run it."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..agents.networks.checkpoint import Checkpoint, network_header
from ..agents.networks.network import Network
from ..agents.networks.players import NetworkPlayer
from ..agents.networks.storage import section
from ..agents.player import Analysis
from ..agents.specs import load_player
from ..core.advice import argument, command, in_callers_terms, setting
from ..core.documents import Block, Picture, Shown
from ..core.errors import PlygroundError, quote, whole_number
from ..core.files import File
from ..core.kernels.ahead import compiling_ahead
from ..core.machine import core_count
from ..core.progress import Bar
from ..core.threads import ALONE, Team
from ..evaluation.curves import PLOT_FILE
from ..evaluation.parallel.cluster import cluster_pool
from ..evaluation.parallel.pools import Pool, Roster
from ..evaluation.stored_games import load_games, same_sources, sources_of
from ..games.checking import DEFAULT_GAMES, check
from ..games.game import Game
from ..games.histories import Histories
from ..games.position import Position, state_of
from ..games.registry import make_game
from .alphazero import AlphaZero
from .defaults import IN_WORDS
from .dqn import Dqn
from .hooks import NO_HOOKS, Hooks
from .learners.learner import allows_threads, make_learner, usable_device, using_device
from .loop import Algorithm, Loop
from .opponents import CURRICULUM, SELF, Opponents, runs_code, split_weight
from .replay import make_plies
from .request import GIVEN, Request, check_used, fresh_start, resumed_config
from .run.budget import Budget, check_room
from .run.folder import RunFolder, check_free, claim_new_path
from .run.judging import Best, Judge, pair_scores
from .run.run import Run
from .run.state import RunState, SavedState, read_state, reading_state
from .settings import BUDGET, MAX_WORKERS, SETTINGS, Config, as_dict
from .sizes import group_count, milestone_count, scoring_pairs
from .stored import FromGames

_log = logging.getLogger("plyground")
_UNCOMPILED_GAMES = 20  # that check such rules before a run
_NEXT_IN_PYTHON = "The result is a player: next, give it to plyground.report, plyground.evaluate or plyground.match."


@dataclass(frozen=True)
class TrainResult(Shown):
    """It stands for its checkpoint wherever a player or a path is taken."""

    checkpoint: str  # the path of the best network
    steps: int  # new plies played into the replay buffer, over the whole run
    seconds: float  # wall time of training, over the whole run
    run: str
    seed: int
    _user_network: ClassVar[Any] = None  # A result has one of its own if the user gave the network.

    def __fspath__(self) -> str:
        return self.checkpoint

    def act(self, position: Position) -> int:
        return int(self._player_for(position).act(position))

    def analyze(self, position: Position) -> Analysis:
        analysis: Analysis = self._player_for(position).analyze(position)
        return analysis

    def _player_for(self, position: Position) -> Any:
        if not isinstance(position, Position):
            raise PlygroundError(f"a player needs a Position, not {quote(position)}")
        if "_player" not in vars(self):
            vars(self)["_player"] = load_player(self, position.game)
        return vars(self)["_player"]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [
            f"{self.run} learned from {self.steps:,} plies in {self.seconds:.0f} s, seed {self.seed}."
        ]
        with contextlib.suppress(OSError):  # The folder may have been moved since.
            blocks.append(Picture(PLOT_FILE, Path(self.run, PLOT_FILE).read_bytes(), "Its learning curves"))
        return blocks


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C, after the run was saved."""

    def __init__(self, result: TrainResult, command: str) -> None:
        super().__init__(f"Interrupted. Saved {result.checkpoint}; continue with: {command}")
        self.result = result


def train(
    game: Game | str,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: File | None = None,
    algorithm: str | None = None,
    opponent: Any = None,
    network: Any = None,
    config: File | None = None,
    resume: File | None = None,
    init: File | None = None,
    data: File | Sequence[File] | None = None,
    threads: int | None = None,
    device: str | None = None,
    cluster: Any = None,
    progress: bool = False,
    callback: Callable[[dict[str, Any], Any], object] | None = None,
    optimizer: Callable[..., Any] | str | None = None,
    loss: Callable[[Any, Any], Any] | str | None = None,
    reward: Callable[[Any], Any] | None = None,
    **settings: Any,
) -> TrainResult:
    """Train a DQN or AlphaZero, for two minutes unless told otherwise. docs/settings.md describes every setting.

    `network` is a built-in name, or your own torch module, its class or a py: spec. docs/networks.md describes those,
    and the four hooks. `opponent` is a spec, a player, a (player, weight) pair, or a list of those.
    `data` is a file of stored games, or several, to learn from in place of self-play: see docs/data.md.
    `cluster` is a Dask scheduler's address or a client, for AlphaZero's self-play.
    Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    game = make_game(game)
    named = {
        "algorithm": algorithm,
        "data": data,
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "opponent": opponent,
        "init": init,
        "network": network,
        "callback": callback,
        "optimizer": optimizer,
        "loss": loss,
        "reward": reward,
    }
    request = Request.of([*settings.items(), *named.items()])
    machine = _Machine(None if threads is None else whole_number("threads", threads, 1, 1024), cluster, progress)
    if resume is None:
        result = _train_fresh(game, request, config, out, device, machine)
    else:
        resume = resume.run if isinstance(resume, TrainResult) else resume
        _check_resume_alone(resume, config, out)
        result = _train_resumed(game, request, Path(resume), device, machine)
    # The command line gives advice of its own, after its table.
    if advice := in_callers_terms("", f"The curves are in {Path(result.run, PLOT_FILE)}. {_NEXT_IN_PYTHON}"):
        Bar("", None, progress).note(advice)
    return result


class _Machine(NamedTuple):
    """Where a run works, and whether it shows that."""

    threads: int | None
    cluster: Any
    shows_progress: bool


def _train_fresh(
    game: Game, request: Request, file: File | None, out: File | None, device: str | None, machine: _Machine
) -> TrainResult:
    state, _ = _fresh_state(game, request, file, out, device)
    with _assembled(state, request, machine) as run:
        if state.config.init:
            run.judge.anchor(state.best.network, 0)
        # The folder comes last, so that a bad setting leaves nothing behind.
        with RunFolder(claim_new_path(game.name) if out is None else Path(out), resuming=False) as folder:
            run.train(folder, machine.shows_progress)
            return _result_of(run, folder, request)


def _train_resumed(game: Game, request: Request, path: Path, device: str | None, machine: _Machine) -> TrainResult:
    with RunFolder(path, resuming=True) as folder:
        saved = read_state(path, game)
        state = _resumed_state(game, request, saved, device)
        with _assembled(state, request, machine) as run:
            with reading_state(saved, game):
                run.restore(saved)
            del saved  # It is as large as the run.
            run.train(folder, machine.shows_progress)
            return _result_of(run, folder, request)


def _check_resume_alone(resume: File, file: File | None, out: File | None) -> None:
    if file is not None or (out is not None and Path(out).resolve() != Path(resume).resolve()):
        raise PlygroundError(
            f"{argument('resume')} continues a run in its own folder with its own settings: drop {argument('out')} and "
            + argument("config")
        )


@functools.cache
def _check_rules_once(game: Game) -> None:
    check(game, DEFAULT_GAMES if game.is_compiled else _UNCOMPILED_GAMES)


def _fresh_state(
    game: Game, request: Request, file: File | None, out: File | None, device: str | None
) -> tuple[RunState, dict[str, str]]:
    """With the origin of each setting."""
    if out is not None:
        check_free(Path(out))
    if game.is_users:
        _check_rules_once(game)
    whole = request.over(file)
    start = fresh_start(game, whole)
    check_used(game, request.settings, [(whole, as_dict(start.config))])
    state = RunState(
        Budget(game, start.config),
        Best(start.network, 0),
        device or "cpu",
        request.hooks.names,
        fitted_envs="envs" not in whole.settings,
        sources=sources_of(start.config.data) if start.config.data else [],
        init_steps=start.init_steps,
    )
    check_room(start.network, state.budget, Path("runs" if out is None else out))
    return state, start.origins


def _resumed_state(game: Game, request: Request, saved: SavedState, device: str | None) -> RunState:
    header = saved.header
    with reading_state(saved, game):
        best = Checkpoint(saved.path, header, section(saved.tensors, "best")).network(game, request.user_network)
        state = RunState.from_header(header, best)
        config = resumed_config(game, header, request.settings, best.head)
    if config.data:
        state.sources = same_sources(state.sources, config.data, request.settings.get("data"))
    request.hooks.check_resumed(state.hooks)
    request.hooks.check(config)
    if any(getattr(config, name) != getattr(state.config, name) for name in BUDGET):
        _log.info(
            "The budget has changed. The run now has %d envs, and its learning rate moves smoothly to that of a run "
            "of the new length.",
            config.envs,
        )
    state.budget = state.budget.changed_to(config, header["steps"], header["seconds"])
    state.device = device or usable_device(state.device)
    state.hooks = request.hooks.names
    if state.budget.progress(header["steps"], header["seconds"]) < 1:
        check_room(best, state.budget, saved.path, state.budget.passed(header["steps"], header["seconds"]))
    return state


@contextlib.contextmanager
def _assembled(state: RunState, request: Request, machine: _Machine) -> Iterator[Run]:
    """A run with all its parts, each of them compiled. The parts are closed when the block ends."""
    config = state.config
    start = state.best.network
    game = start.game
    with contextlib.ExitStack() as stack:
        pool = None if machine.cluster is None else stack.enter_context(_pool_for(config, machine.cluster))
        # Several groups take the cores, so torch then needs no threads of its own.
        stack.enter_context(using_device(start, state.device, machine.threads if group_count(config) == 1 else None))
        threads = min(machine.threads or core_count(), 2 * MAX_WORKERS)
        # Rules in plain Python hold the GIL, so threads would only wait for each other.
        team = stack.enter_context(Team(threads if allows_threads(start, state.device) and game.is_compiled else 1))
        # While this process compiles the opponents and the environment, another compiles the network.
        jobs = [functools.partial(_use_network, start, config)] if config.network == "pattern" else []
        with compiling_ahead(*jobs):
            games = load_games(game, state.sources, machine.shows_progress) if config.data else None
            judge = Judge(game, config, request.user_network, team)
            opponents = stack.enter_context(contextlib.closing(_opponents(game, config, request)))
            loop = make_loop(start, config, opponents, request.hooks, state.device, team, games, pool)
            _warm_up(start, config, state.device, games)
        state.best = Best(loop.network.with_tensors(start.tensors()), state.best.steps)  # now on the run's device
        yield Run(loop, opponents, judge, state, request.hooks, team)


def make_loop(
    start: Network,
    config: Config,
    opponents: Opponents,
    hooks: Hooks = NO_HOOKS,
    device: str = "cpu",
    team: Team = ALONE,
    games: Histories | None = None,
    pool: Pool | None = None,
) -> Loop:
    """It learns on a copy of `start`."""
    learner = make_learner(start.copy(), config, device, hooks, team)
    algorithm: Algorithm
    if games is not None:
        algorithm = FromGames(learner.network, config, games, hooks)
    elif config.algorithm == "alphazero":
        algorithm = AlphaZero(learner.network, config, opponents, hooks, device, pool)
        if pool is not None:
            algorithm.warm_up_pool(team)
    else:
        algorithm = Dqn(learner.network, config, opponents, hooks)
    return Loop(algorithm, learner, config)


def _opponents(game: Game, config: Config, request: Request) -> Opponents:
    if config.data:
        config = dataclasses.replace(config, opponent=(SELF,))
    return Opponents(game, config, group_count(config), request.user_network, request.opponents)


@contextlib.contextmanager
def _pool_for(config: Config, cluster: Any) -> Iterator[Pool]:
    if config.data:
        raise PlygroundError(f"a run on stored games has no self-play to give to a cluster: drop {argument('cluster')}")
    if config.algorithm != "alphazero":
        raise PlygroundError(
            f"{config.algorithm} trains on one machine, so it has no use for a cluster: use "
            f"{argument('algorithm', 'alphazero')}, or give the cluster to an experiment"
        )
    with cluster_pool(cluster, Roster()) as pool:
        threads = pool.size()
        if threads > config.workers:
            _log.warning(
                "The cluster has %d threads, and self-play has %d shares. %s would use more of it.",
                threads,
                config.workers,
                setting("workers", min(threads, MAX_WORKERS)),
            )
        yield pool


def _tiny(config: Config) -> Config:
    return dataclasses.replace(
        config,
        steps=None,
        opponent=(SELF, CURRICULUM),
        workers=1,
        envs=2,
        round_length=2,
        sims=2,
        buffer=0,
        n_step=1,
        batch_size=min(config.batch_size, 64),
    )


def _warm_up(network: Network, config: Config, device: str, games: Histories | None) -> None:
    """Run every kernel once, on a throwaway copy, so that no compile counts against the run's budget."""
    game = network.game
    network_header(network)  # It plays the games of a user's digest, which takes long if they are not compiled.
    tiny = _tiny(config)
    loop = make_loop(network, tiny, Opponents(game, tiny), device=device, games=games)
    for _ in range(2):
        loop.play_round(0.0)
    pair_scores(NetworkPlayer(network, "warm-up"), load_player("random", game), 1, game.opening_plies, seed=0)


def _use_network(network: Network, config: Config) -> None:
    start = state_of(network.game.start())
    learner = make_learner(network, _tiny(config), "cpu", NO_HOOKS)
    learner.update(make_plies(start, np.zeros(1), np.zeros(1)), batches=1, schedule=0.0, seed=0)
    learner.network.legal_values(start)


def _result_of(run: Run, folder: RunFolder, request: Request) -> TrainResult:
    config = run.loop.config
    result = TrainResult(str(folder.model), run.loop.steps, run.seconds, str(folder.path), config.seed)
    if request.user_network is not None:
        vars(result)["_user_network"] = request.user_network
    run.draw_curves()
    if run.interrupted:
        raise TrainingInterrupted(result, _how_to_resume(run.loop.network.game, config, folder.path, request))
    return result


def _how_to_resume(game: Game, config: Config, folder: Path, request: Request) -> str:
    """With the opponents and the network that run code, since only the caller may name those."""
    repeated = []
    for spec, _ in map(split_weight, config.opponent):
        if runs_code(spec):
            repeated += ["--opponent", spec]
    if isinstance(request.user_network, str):
        repeated += ["--network", request.user_network]
    call = f"train(..., resume={str(folder)!r})"
    if repeated or request.hooks.names or request.user_network is not None:
        call += ", with the same network, hooks and opponents"
    return in_callers_terms(command(["train", game.spec, "--resume", str(folder), *repeated]), call)


def checked_config(game: Game, request: Request) -> Config:
    """The settings that a fresh run would have. Raises whatever would stop it from starting."""
    if game.is_users:
        _check_rules_once(game)
    config = fresh_start(game, request).config
    if config.data:
        sources_of(config.data)
    Judge(game, config, request.user_network)
    _opponents(game, config, request).close()
    return config


class DryRun(NamedTuple):
    config: Config
    values: dict[str, Any]  # of every setting, with those that the config leaves open worked out or put in words
    origins: dict[str, str]
    unused: dict[str, str]  # with the reasons


def dry_run(
    game: Game | str, given: dict[str, Any], file: File | None, out: File | None, resume: File | None
) -> DryRun:
    """What `train` would use. It writes nothing, and starts no program of the user's."""
    game = make_game(game)
    request = Request.of(given.items())
    if resume is None:
        state, origins = _fresh_state(game, request, file, out, None)
    else:
        _check_resume_alone(resume, file, out)
        state = _resumed_state(game, request, read_state(Path(resume), game), None)
        origins = dict.fromkeys(as_dict(state.config), "the run") | dict.fromkeys(request.settings, GIVEN)
    config = state.config
    Judge(game, config, request.user_network)
    values = {name: IN_WORDS.get(name) if name != "minutes" else None for name in SETTINGS}
    pairs = scoring_pairs(game, config).by_opponent
    fitted = {
        "milestones": milestone_count(game, config),
        "score_games": tuple(dict.fromkeys(str(2 * count) for count in pairs.values())),
        "score_against": tuple(pairs),
    }
    origins = dict.fromkeys(SETTINGS, "not set") | dict.fromkeys(fitted, "fitted to the game and the budget") | origins
    return DryRun(config, values | fitted | as_dict(config), origins, request.unused(as_dict(config)))
