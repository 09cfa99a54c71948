"""`train`: turns a caller's arguments into a run, fresh or resumed."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.networks.checkpoint import Checkpoint
from ..agents.networks.network import Tensors
from ..agents.networks.storage import section
from ..core.errors import CheckpointError, PlygroundError, quote, whole_number
from ..core.files import File
from ..core.machine import core_count
from ..core.progress import Bar
from ..core.team import Team
from ..evaluation.sharing.cluster import cluster_pool
from ..evaluation.sharing.pools import Pool
from ..evaluation.sharing.roster import Roster
from ..games.checking import check
from ..games.game import Game
from ..games.registry import make_game
from .algorithms import ALGORITHMS
from .config import as_dict, group_count
from .learners.learner import thread_limit, usable_device
from .opponent_mix import SELF
from .opponents import Opponents
from .request import Request, check_used
from .run.budget import Budget
from .run.folder import RunFolder, check_free, claim_new_path
from .run.judging import Best, Judge
from .run.room import check_room
from .run.run import Run
from .run.standing import Standing
from .run.starting import fresh_start, resume_command, resumed_config
from .settings import MAX_WORKERS, Config
from .starts import STARTS
from .stored.games import load_games, same_sources, sources_of
from .stored.round import FromGames
from .warm_up import compiling_for, warm_up


@dataclass(frozen=True)
class TrainResult:
    checkpoint: str  # the path of the best network
    steps: int  # new plies played into the replay buffer, over the whole run
    seconds: float  # wall time of training, over the whole run
    run: str
    seed: int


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
    loss: Callable[[Any, Any], Any] | None = None,
    reward: Callable[[Any], Any] | None = None,
    **settings: Any,
) -> TrainResult:
    """Train a DQN or AlphaZero, for two minutes unless told otherwise. docs/training.md describes every setting.

    `network` is a built-in name, or your own torch module, its class or a py: spec. docs/networks.md describes those,
    and the four hooks. `opponent` is a spec, a player, a (player, weight) pair, or a list of those.
    `data` is a file of stored games, or several, to learn from in place of self-play: see docs/data.md.
    `cluster` is a Dask scheduler's address or a client, for AlphaZero's self-play.
    Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    game = make_game(game)
    named = {"minutes": minutes, "steps": steps, "seed": seed, "opponent": opponent, "init": init, "network": network}
    hooked = {"callback": callback, "optimizer": optimizer, "loss": loss, "reward": reward}
    request = Request.of([*settings.items(), ("algorithm", algorithm), ("data", data), *named.items(), *hooked.items()])
    cores = core_count() if threads is None else whole_number("threads", threads, 1, 1024)
    if resume is not None and (
        config is not None or (out is not None and Path(out).resolve() != Path(resume).resolve())
    ):
        raise PlygroundError(
            "--resume continues a run in its own folder with its own settings: drop --out and --config"
        )

    with contextlib.ExitStack() as stack:
        if resume is None:
            if out is not None:
                check_free(Path(out))
            standing = _fresh(game, request.over(config), device or "cpu")
            stored = None
            check_used(game, request.settings, [(request, as_dict(standing.budget.config))])
            check_room(standing.best.network, standing.budget, Path("runs" if out is None else out))
        else:
            folder = stack.enter_context(RunFolder(Path(resume), resuming=True))
            stored = folder.read_state()
            standing = _resumed(game, request, folder, stored, device)
        chosen, start = standing.budget.config, standing.best.network
        on_cluster = {} if cluster is None else {"pool": stack.enter_context(_pool_for(chosen, cluster))}
        # Where there are shares, they take the cores, so torch needs no threads of its own.
        stack.enter_context(thread_limit(start, standing.device, threads if group_count(chosen) == 1 else None))
        team = stack.enter_context(Team(min(cores, 2 * MAX_WORKERS)))
        with compiling_for(start, chosen):
            begin, sparring = STARTS[chosen.algorithm], chosen
            if chosen.data:
                begin = functools.partial(FromGames, load_games(game, standing.sources, progress))
                sparring = dataclasses.replace(chosen, opponent=(SELF,))
            judge = Judge(game, chosen, request.user_network, team)
            opponents = Opponents(game, sparring, request.user_network, request.opponents)
            stack.callback(opponents.close)
            method = begin(start, chosen, opponents, request.hooks, standing.device, team, **on_cluster)
            warm_up(begin, start, chosen, standing.device)
        standing.best = standing.best._replace(network=method.network.with_tensors(start.tensors()))
        if stored is not None:
            header, state = stored
            with _reading_state(folder, game, header):
                method.restore(state)
                judge.restore(header["judging"], section(state, "kept"), method.network)
            del stored, state
        elif chosen.init:
            judge.anchor(standing.best.network, 0)
        if resume is None:
            path = claim_new_path(game.name) if out is None else Path(out)
            folder = stack.enter_context(RunFolder(path, resuming=False))
        run = Run(method, opponents, folder, judge, standing, request.hooks, team)
        if resume is None or run.progress < 1:
            with Bar("Training", 1.0, progress) as bar:
                against = " and ".join(filter(None, [", ".join(judge.names[:-1]), judge.names[-1]]))
                bar.note(f"Training {game.name} in {folder.path}, seed {chosen.seed}. Scores are against {against}.")
                if inputs := start.describe().get("inputs"):
                    bar.note(_TAKES.format(inputs))
                run.train(bar)
        else:
            run.write_results()
        result = TrainResult(str(folder.model), method.steps, run.seconds, str(folder.path), chosen.seed)
    if run.interrupted:
        needs_python = request.hooks.names or request.opponents or not isinstance(request.user_network, str | None)
        in_python = f"train(..., resume={str(folder.path)!r}), with the same network, hooks and opponents"
        raise TrainingInterrupted(
            result, in_python if needs_python else resume_command(game, chosen, folder.path, request.user_network)
        )
    return result


_TAKES = 'Your network gets its boards as "{}". An input_layout attribute on the module settles that.'


@contextlib.contextmanager
def _pool_for(config: Config, cluster: Any) -> Iterator[Pool]:
    if config.data:
        raise PlygroundError("a run on stored games has no self-play to give to a cluster: drop --cluster")
    if not ALGORITHMS[config.algorithm].takes_cluster:
        raise PlygroundError(
            f"{config.algorithm} trains on one machine, so it has no use for a cluster: use --algorithm alphazero, or "
            "give the cluster to an experiment"
        )
    with cluster_pool(cluster, Roster()) as pool:
        if (threads := pool.size()) > config.workers:
            logging.getLogger("plyground").warning(
                "The cluster has %d threads, and self-play has %d shares. --set workers=%d would use more of it.",
                threads,
                config.workers,
                min(threads, MAX_WORKERS),
            )
        yield pool


_check_once = functools.cache(check)


def _fresh(game: Game, request: Request, device: str) -> Standing:
    if game.is_users:
        _check_once(game)
    config, start, init_steps = fresh_start(game, request.settings, request.user_network)
    request.hooks.check(config.network)
    if request.hooks.optimizer is not None:
        config = dataclasses.replace(config, optimizer=None)
    return Standing(
        Budget(game, config),
        Best(start, 0),
        device,
        request.hooks.names,
        fitted_envs="envs" not in request.settings,
        sources=sources_of(config.data) if config.data else [],
        init_steps=init_steps,
    )


def _resumed(
    game: Game, request: Request, folder: RunFolder, stored: tuple[dict[str, Any], Tensors], device: str | None
) -> Standing:
    header, state = stored
    with _reading_state(folder, game, header):
        best = Checkpoint(folder.path, header, section(state, "best")).network(game, request.user_network)
        standing = Standing.from_header(header, best)
        config = resumed_config(game, header, request.settings, standing.fitted_envs, best.rates_actions)
    if config.data:
        standing.sources = same_sources(standing.sources, config.data, request.settings.get("data"))
    request.hooks.check_resumed(standing.hooks)
    request.hooks.check(config.network)
    standing.budget = standing.budget.changed_to(config, header["steps"], header["seconds"])
    standing.device, standing.hooks = device or usable_device(standing.device), request.hooks.names
    if any(getattr(config, name) != header["config"].get(name) for name in ("steps", "minutes")):
        logging.getLogger("plyground").info(
            "The budget has changed. The run now has %d envs, and its learning rate moves smoothly to that of a run "
            "of the new length.",
            config.envs,
        )
    if standing.budget.progress(header["steps"], header["seconds"]) < 1:
        check_room(best, standing.budget, folder.path, standing.budget.passed(header["steps"], header["seconds"]))
    return standing


def checked_config(game: Game, request: Request) -> Config:
    """The settings that a fresh run would have. Raises whatever would stop it from starting."""
    config = _fresh(game, request, "cpu").budget.config
    Judge(game, config, request.user_network)
    Opponents(game, config, request.user_network, request.opponents).close()
    return config


@contextlib.contextmanager
def _reading_state(folder: RunFolder, game: Game, header: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except PlygroundError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        if game.is_users and "rules" not in header:  # An older state can tell only by its games in progress.
            raise CheckpointError(
                f"the games in {folder.path} do not fit {game.name}, so the rules have changed since it was trained: "
                "restore them, or carry its weights over to a new run with --init"
            ) from None
        raise CheckpointError(
            f"the training state in {folder.path} does not fit its settings: {quote(error)}"
        ) from None
