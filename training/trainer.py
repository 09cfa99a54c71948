"""`train`: turns a caller's arguments into a run, fresh or resumed."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.networks.checkpoint import Checkpoint, Network
from ..agents.networks.greedy_player import NetworkPlayer
from ..agents.networks.storage import section
from ..agents.specs import load_player
from ..core.errors import CheckpointError, PlygroundError, quote, whole_number
from ..core.files import File
from ..core.machine import core_count
from ..core.progress import Bar
from ..games.game import Game
from ..games.registry import make_game
from .config import checked_settings
from .dqn import Dqn
from .learners import make_learner, usable_device
from .opponents import Opponents
from .run.folder import RunFolder, check_free, claim_new_path
from .run.run import Run, yardstick
from .run.scoring import pair_scores
from .run.starting import fresh_start, resume_command, resumed_config
from .settings import Config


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
    opponent: str | Sequence[str] | None = None,
    network: Any = None,
    config: File | None = None,
    resume: File | None = None,
    init: File | None = None,
    threads: int | None = None,
    device: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> TrainResult:
    """Train a DQN, for two minutes unless told otherwise. docs/training.md describes every setting.

    `network` is "pattern", "conv", "mlp", or your own torch module or its class. Ctrl-C saves the run, and then raises
    `KeyboardInterrupt`.
    """
    game = make_game(game)
    user_network = None if network is None or isinstance(network, str) else network
    named: dict[str, Any] = {"minutes": minutes, "steps": steps, "seed": seed, "opponent": opponent, "init": init}
    named["network"] = network if user_network is None else "custom"
    given = checked_settings([*settings.items(), *named.items()])
    threads = core_count() if threads is None else whole_number("threads", threads, 1, 1024)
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
            chosen, start = fresh_start(game, given, config, user_network)
            header: dict[str, Any] = {"seconds": 0.0, "best_steps": 0}
            state = None
        else:
            folder = stack.enter_context(RunFolder(Path(resume), resuming=True))
            header, state = folder.read_state()
            with _reading_state(folder):
                start = Checkpoint(folder.path, header, section(state, "best")).network(game, user_network)
                chosen = resumed_config(game, header, given)
        device = device or usable_device(header.get("device", "cpu"))
        opponents = stack.enter_context(contextlib.closing(Opponents(game, chosen)))
        dqn = Dqn(game, chosen, make_learner(start.copy(), chosen, device, threads), opponents)
        best = dqn.learner.rebuild(start.tensors())
        if state is not None:
            with _reading_state(folder):
                dqn.restore(state)
            del state
        _compile(game, chosen, start, device, threads)
        if resume is None:
            path = claim_new_path(game.name) if out is None else Path(out)
            folder = stack.enter_context(RunFolder(path, resuming=False))
        run = Run(dqn, folder, best, header["best_steps"], header["seconds"], device)
        if resume is None or run.progress < 1:
            with Bar("Training", 1.0, progress) as bar:
                bar.note(
                    f"Training {game.name} in {folder.path}, seed {chosen.seed}. "
                    f"Scores are against random and {yardstick(best)}."
                )
                run.train(threads, bar)
        else:
            run.write_best()
        result = TrainResult(str(folder.model), dqn.steps, run.seconds, str(folder.path), chosen.seed)
    if run.interrupted:
        raise TrainingInterrupted(result, resume_command(chosen, folder.path))
    return result


@contextlib.contextmanager
def _reading_state(folder: RunFolder) -> Iterator[None]:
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
