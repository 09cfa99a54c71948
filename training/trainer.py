"""`train`: turns a caller's arguments into a run, fresh or resumed."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.checkpoint import Checkpoint, Network, read_checkpoint
from ..agents.network_player import NetworkPlayer
from ..agents.specs import RUNS_PROGRAMS, load_player
from ..evaluation.jobs import core_count
from ..evaluation.progress import Bar
from ..games.errors import CheckpointError, PlygroundError, quote, whole_number
from ..games.game import Game
from ..games.registry import make_game
from .config import Config, checked_settings, make_config, read_settings, split_weight
from .dqn import Dqn
from .learners import fresh_network, make_learner
from .opponents import Opponents, section
from .run import Run, yardstick
from .run_folder import RunFolder, check_free, default_path
from .scoring import pair_scores

File = str | os.PathLike[str]
_BUDGET = {"minutes", "steps"}


@dataclass(frozen=True)
class TrainResult:
    checkpoint: str  # the path of the best network
    steps: int  # new plies played into the replay buffer, over the whole run
    seconds: float  # wall time of training, over the whole run
    run: str
    seed: int


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C, after the run was saved."""

    def __init__(self, result: TrainResult) -> None:
        super().__init__(f"Interrupted. Saved {result.checkpoint}; continue with --resume {result.run}")
        self.result = result


def train(
    game: Game | str,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: File | None = None,
    opponent: str | Sequence[str] | None = None,
    network: Any = None,
    config: File | None = None,
    resume: File | None = None,
    init: File | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: bool = False,
    **settings: Any,
) -> TrainResult:
    """Train a DQN, for two minutes unless told otherwise. docs/training.md describes every setting.

    `network` is "pattern", "conv", "mlp", or your own torch module or its class. Ctrl-C saves the run, and then raises
    `KeyboardInterrupt`.
    """
    game = make_game(game)
    own = None if network is None or isinstance(network, str) else network
    named = {"minutes": minutes, "steps": steps, "seed": seed, "opponent": opponent, "init": init}
    named["network"] = network if own is None else "custom"
    given = checked_settings(settings) | checked_settings(named)
    threads = core_count() if threads is None else whole_number("threads", threads, 1, 1024)
    if resume is not None and (
        config is not None or (out is not None and Path(out).resolve() != Path(resume).resolve())
    ):
        raise PlygroundError(
            "--resume continues a run in its own folder with its own settings: drop --out and --config"
        )

    with contextlib.ExitStack() as stack:
        if resume is None:
            folder = RunFolder(default_path(game.name) if out is None else Path(out), resuming=False)
            check_free(folder.path)
            chosen, start = _fresh(game, given, config, own)
            header, state = {"seconds": 0.0, "best_steps": 0}, None
        else:
            folder = stack.enter_context(RunFolder(Path(resume), resuming=True))
            header, state = folder.read_state()
            with _reading_state(folder):
                start = Checkpoint(folder.path, header, section(state, "best")).network(game, own)
                chosen = _resumed_config(game, header, given)
        opponents = stack.enter_context(contextlib.closing(Opponents(game, chosen)))
        dqn = Dqn(game, chosen, make_learner(start.copy(), chosen, device, threads), opponents)
        best = dqn.learner.rebuild(start.tensors())
        if state is None:
            stack.enter_context(folder)
        else:
            with _reading_state(folder):
                dqn.restore(state)
            del state
        _compile(game, chosen, start, device, threads)
        run = Run(dqn, folder, best, header["best_steps"], header["seconds"])
        if resume is None or run.progress < 1:
            with Bar("Training", 1.0, progress) as bar:
                bar.note(
                    f"Training {game.name} in {folder.path}, seed {chosen.seed}. Scores are against random and {yardstick(best)}."
                )
                run.train(threads, bar)
        else:
            run.write_best()
        result = TrainResult(str(folder.model), dqn.steps, run.seconds, str(folder.path), chosen.seed)
    if run.interrupted:
        raise TrainingInterrupted(result)
    return result


def _fresh(game: Game, given: dict[str, Any], file: File | None, own: Any) -> tuple[Config, Network]:
    stored = {} if file is None else read_settings(file)
    if given.keys() & _BUDGET:
        stored = {name: value for name, value in stored.items() if name not in _BUDGET}
    if "opponent" not in given:
        _check_repeated(stored.get("opponent", ()), (), file)
    settings = stored | given
    if "init" not in settings:
        config = make_config(game, settings)
        if config.network == "custom" and own is None:
            raise PlygroundError(
                "these settings are for your own network: pass it in Python, as train(game, network=...)"
            )
        return config, fresh_network(game, config, own)
    start = read_checkpoint(settings["init"]).network(game, own)
    description = start.describe()
    shape = {"network": description["name"]} | ({"width": description["width"]} if "width" in description else {})
    for name, value in shape.items():
        if settings.get(name, value) != value:
            raise PlygroundError(
                f"{settings['init']} has {name} {value}, so it cannot start a run with {settings[name]}"
            )
    return make_config(game, settings | shape), start


def _resumed_config(game: Game, header: dict[str, Any], given: dict[str, Any]) -> Config:
    """The stored settings. Only the budget may change, and it counts from the run's very start."""
    stored = checked_settings(header["config"])
    repeated = [split_weight(entry)[0] for entry in given.get("opponent", ())]
    _check_repeated(stored["opponent"], repeated, "the run")
    for name in given.keys() - _BUDGET:
        same = (
            set(repeated) <= {split_weight(e)[0] for e in stored[name]}
            if name == "opponent"
            else given[name] == stored.get(name)
        )
        if not same:
            raise PlygroundError(
                f"a resumed run keeps its {name}, {quote(stored.get(name))}: to change it, start one with --init"
            )
    budget = {name: given[name] for name in given.keys() & _BUDGET}
    if budget.get("steps", header["steps"]) < header["steps"] or (
        budget.get("minutes") != stored.get("minutes")
        and 60 * budget.get("minutes", header["seconds"]) < header["seconds"]
    ):
        raise PlygroundError(
            f"the budget is for the whole run, which is already at {header['steps']:,} steps "
            f"and {header['seconds'] / 60:.2f} minutes: give a larger one"
        )
    kept = {name: value for name, value in stored.items() if not budget or name not in _BUDGET}
    return make_config(game, kept | budget)


def _check_repeated(stored: Sequence[str], repeated: Sequence[str], source: object) -> None:
    for spec, _ in map(split_weight, stored):
        if spec.partition(":")[0].strip().lower() in RUNS_PROGRAMS and spec not in repeated:
            raise PlygroundError(
                f"{source} names the opponent {quote(spec)}, which runs a program: repeat it with --opponent"
            )


@contextlib.contextmanager
def _reading_state(folder: RunFolder) -> Any:
    try:
        yield
    except PlygroundError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise CheckpointError(
            f"the training state in {folder.path} does not fit its settings: {quote(error)}"
        ) from None


def _compile(game: Game, config: Config, network: Network, device: str, threads: int) -> None:
    """Run every kernel once on a throwaway copy, before the clock starts."""
    tiny = dataclasses.replace(config, envs=2, round_length=2, steps=None, opponent=("self", "curriculum"))
    dqn = Dqn(game, tiny, make_learner(network.copy(), tiny, device, threads), Opponents(game, tiny))
    for _ in range(2):
        dqn.play_round(0.0, None)
    pair_scores(NetworkPlayer(network, "warm-up"), load_player("random", game), 1, 1, 0)
