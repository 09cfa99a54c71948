"""Every setting of a run: its range, its line of help, and which runs use it. `defaults.py` has the defaults.

Importing this compiles nothing, so that `--help` is quick.
"""

import dataclasses
import os
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from ..core.advice import argument
from ..core.errors import PlygroundError, as_number, quote, real_number, report_repeat, unknown, whole_number
from ..core.files import MAX_FILES, File
from ..core.options import truth
from ..core.text import read_text
from ..core.user_code import names_code

VERSION = 1  # of a config file
MAX_WORKERS = 32
MAX_ENVS = 1 << 14
MAX_REPLAY = 1 << 23  # plies
MAX_OPPONENTS = 32
LISTS = ("opponent", "score_against", "data")  # the settings that hold several specs or files
BUDGET = ("minutes", "steps")
USERS_OWN = "custom"  # what `network` or `algorithm` holds when it is the user's own code
CHOICES = {
    "preset": ("default", "textbook"),
    "output": ("tanh", "linear"),
    "loss": ("cross_entropy", "huber", "mse"),
    "optimizer": ("soap", "adam"),
}
# What the papers, Stable-Baselines3 and CleanRL call our settings.
_OTHER_NAMES = {
    "discount": "gamma discount_factor",
    "learning_rate": "lr alpha step_size",
    "buffer": "buffer_size replay_size replay_buffer_size replay_memory_size memory_size capacity",
    "target_period": "target_update target_update_interval target_update_freq target_network_frequency tau",
    "n_step": "n_steps nstep multi_step",
    "double": "double_q double_dqn ddqn",
    "dueling": "dueling_dqn duel duelling",
    "priority": "per prioritized prioritised prioritized_replay prioritised_replay prioritized_replay_alpha",
    "epsilon": "eps eps_end end_e epsilon_end epsilon_final epsilon_min final_epsilon exploration_final_eps",
    "epsilon_start": "eps_start start_e initial_epsilon exploration_initial_eps",
    "epsilon_fraction": "eps_decay epsilon_decay exploration_fraction",
    "trace": "lambda lam td_lambda",
    "steps": "timesteps total_timesteps frames",
    "envs": "n_envs num_envs",
    "reuse": "train_freq train_frequency gradient_steps replay_ratio",
    "round_length": "learning_starts",
    "batch_size": "minibatch_size",
    "width": "net_arch hidden_size",
    "sims": "simulations num_simulations",
    "optimizer": "optimiser optimizer_class",
}


def _setting(about: str, low: float = 0, high: float = 0, only_for: str = "", of_play: bool = False) -> Any:
    """A setting with no range is text.

    `only_for` lists the algorithms and the networks that use it, if not all do. Any one of them is enough, and `torch`
    stands for every built-in torch network. `of_play` marks a setting that a run on stored games has no use for.
    """
    metadata = {"help": about, "range": (low, high), "only_for": only_for.split(), "of_play": of_play}
    return field(default=None, metadata=metadata)


@dataclass(frozen=True)
class Config:
    """The settings of one run, with its defaults filled in."""

    game: str = _setting("The game that the run is for. It comes from the command's first argument.")
    minutes: float | None = _setting("Stop after this many minutes of training.", 0.0001, 1e6)
    steps: int | None = _setting("Stop after this many plies.", 1, 10**15)
    seed: int = _setting("The number that every random choice follows from.", 0, 2**63 - 1)
    algorithm: str = _setting("How the agent learns: dqn or alphazero.")
    preset: str | None = _setting(
        "A whole set of defaults: default, or textbook for the DQN of Mnih et al. (2015).", only_for="dqn"
    )
    opponent: tuple[str, ...] = _setting(
        "Who the agent plays: self, curriculum, pool or a player, each with an optional @WEIGHT.", of_play=True
    )
    network: str = _setting(
        "The network: pattern, value-mlp, value-conv, mlp or conv for dqn, pattern, policy-mlp or resnet for "
        "alphazero, or your own as py:MODULE:NAME."
    )
    width: int = _setting(
        "The network's size: values in a table row (a multiple of 32), channels, or hidden units.",
        1,
        512,
        only_for="pattern torch",
    )
    dueling: bool | None = _setting(
        "Whether Q is the sum of a value for the position and an advantage for each action.", only_for="mlp conv"
    )
    output: str | None = _setting("What turns the last layer into Q: tanh, or linear for nothing.", only_for="mlp conv")
    patterns: str | None = _setting(
        "What the pattern network reads in a game other than the four standard ones: placed, regions or shared, and "
        "shapes such as 2x3, line5 or ring, joined by +.",
        only_for="pattern",
    )
    stored_rows: int | None = _setting(
        "A checkpoint keeps only this many of the pattern table's rows, the largest. Learning still uses every row.",
        1,
        2**28,
        only_for="pattern",
    )
    stored_bits: int | None = _setting(
        "A checkpoint keeps each value of the pattern table in 16 bits, or rounded to 8.", 8, 16, only_for="pattern"
    )
    init: str | None = _setting("A checkpoint whose weights the run starts from, or dqn for the shipped network.")
    data: tuple[str, ...] | None = _setting("Files or folders of stored games to learn from, in place of self-play.")
    imitation: float | None = _setting(
        "With data, a DQN learns that every other move is worth at least this much less than the one played. With 0, "
        "it learns from the results alone.",
        0,
        1,
    )
    workers: int = _setting(
        "How many shares the pattern network's work, or AlphaZero's self-play, is cut into. The result depends on it, "
        "and never on --threads.",
        1,
        MAX_WORKERS,
        only_for="pattern alphazero",
    )
    sims: int | None = _setting(
        "How many simulations AlphaZero's search has for each move.", 2, 1600, only_for="alphazero"
    )
    envs: int = _setting("How many games are played side by side.", 1, MAX_ENVS)
    round_length: int = _setting("How many plies each of those games plays in a round.", 2, 256)
    replay_rounds: int = _setting("How many of the latest rounds the replay buffer holds.", 1, 1024)
    buffer: int | None = _setting(
        "How many plies the replay buffer holds. With 0, replay_rounds says that.", 0, MAX_REPLAY
    )
    priority: float | None = _setting(
        "The exponent of prioritised replay, which comes with importance weights. With 0, replay is uniform.",
        0,
        2,
        only_for="dqn",
    )
    symmetries: bool | None = _setting("Whether each sample is turned or mirrored at random.", only_for="torch custom")
    reuse: float = _setting("How many samples are drawn from the replay buffer for each new ply.", 0.01, 64)
    batch_size: int = _setting("How many samples make one step of the optimiser.", 1, 1 << 16)
    loss: str | None = _setting("What the update minimises: cross_entropy, huber or mse.")
    optimizer: str | None = _setting(
        "How a torch network's weights are updated: soap or adam.", only_for="torch custom"
    )
    learning_rate: float = _setting("The optimiser's rate at the start.", 0, 1e9)
    table_rate: float = _setting("The starting rate for the pattern table's rows.", 0, 1e9, only_for="pattern")
    final_rate: float | None = _setting(
        "Both rates fall in a line, to this share of themselves at the run's end. With 1, they stay as they are.", 0, 1
    )
    target_period: int | None = _setting(
        "The target network is refreshed after this many plies, and a ply's target is computed when it is replayed. "
        "With 0, a target is fixed when its ply is played.",
        0,
        10**12,
        only_for="dqn",
    )
    n_step: int | None = _setting(
        "With target_period, how many plies a return follows before it takes the target network's value.",
        1,
        64,
        only_for="dqn",
    )
    double: bool | None = _setting(
        "Double DQN: the learning network picks the best action, and the target network values it.", only_for="dqn"
    )
    trace: float = _setting(
        "The lambda of the returns. At 0 a target looks one ply ahead, and near 1 it follows the game far.", 0, 1
    )
    discount: float = _setting(
        "A result is multiplied by this for each ply until it comes. Below 1, a sooner win is worth more.", 0.5, 1
    )
    margin_scale: float | None = _setting(
        "A finished game's reward is tanh(final lead / margin_scale). With 0, only winning or losing counts.", 0, 1000
    )
    epsilon: float = _setting("The chance that the agent plays a uniformly random move.", 0, 1, only_for="dqn")
    epsilon_start: float | None = _setting("Epsilon begins here, and moves in a line to epsilon.", 0, 1, only_for="dqn")
    epsilon_fraction: float | None = _setting("The share of the run that this move takes.", 0.0001, 1, only_for="dqn")
    temperature: float = _setting(
        "Other moves are drawn from a softmax of Q at this temperature. With 0, the best is played.",
        0,
        10,
        only_for="dqn",
    )
    lead_exploration: float | None = _setting(
        "Epsilon and the temperature are multiplied by this wherever the mover's best Q is above 0.5.",
        0,
        100,
        only_for="dqn",
    )
    opening_plies: int = _setting(
        "Each game starts with a random number of random plies, up to this many.", 0, 62, of_play=True
    )
    curriculum_depth: int = _setting("The deepest search that the curriculum opponent rises to.", 1, 8, of_play=True)
    milestones: int | None = _setting(
        "How many times the run is scored and a snapshot is saved, evenly spaced.", 1, 1000
    )
    score_games: int | None = _setting(
        "How many games are played against each scoring opponent at a milestone.", 1, 100_000
    )
    score_against: tuple[str, ...] | None = _setting(
        "The built-in bots or checkpoints that a milestone scores against."
    )


SETTINGS = {setting.name: setting for setting in dataclasses.fields(Config)}


def unused_settings(algorithm: str, network: str, has_data: bool) -> dict[str, str]:
    """The settings that such a run has no use for, each with the reason."""
    family = network if network in ("pattern", USERS_OWN) else "torch"
    whose = "your own network" if network == USERS_OWN else f"the {network} network"
    reasons = {}
    for name, setting in SETTINGS.items():
        users = setting.metadata["only_for"]
        suits_network = family in users or network in users
        is_for_play = setting.metadata["of_play"] or (algorithm in users and not suits_network)
        if has_data and is_for_play:
            reasons[name] = "a run on stored games plays none"
        elif users and algorithm not in users and not suits_network:
            is_for_networks = {"pattern", "torch", "mlp"} & set(users)
            reasons[name] = f"{whose if is_for_networks else algorithm} has no use for it"
    if not has_data or algorithm != "dqn":
        reasons["imitation"] = f"it is for a DQN that learns from {argument('data')}"
    return reasons


def setting_name(key: str) -> str:
    return str(key).strip().lower().replace("-", "_")


def checked_settings(settings: dict[str, Any] | Iterable[Sequence[Any]]) -> dict[str, Any]:
    """The settings that are given, under their own names and within their ranges. Of a repeated one, the last."""
    checked: dict[str, Any] = {}
    pairs: Iterable[Sequence[Any]] = settings.items() if isinstance(settings, dict) else settings
    for key, value in pairs:
        name = setting_name(key)
        if name not in SETTINGS:
            raise _unknown_setting(key)
        if value is not None:
            value = _checked(name, value)
            if checked.get(name, value) != value:
                report_repeat(name, value)
            checked[name] = value
    return checked


def _unknown_setting(key: str) -> PlygroundError:
    for ours, others in _OTHER_NAMES.items():
        if setting_name(key) in others.split():
            return PlygroundError(f"unknown setting {quote(key)}: ours is '{ours}'. {SETTINGS[ours].metadata['help']}")
    return unknown("setting", key, SETTINGS)


def _checked(name: str, value: Any) -> Any:
    low, high = SETTINGS[name].metadata["range"]
    if name in LISTS:
        return _checked_list(name, value)
    if SETTINGS[name].type == bool | None:
        return truth(name, value)
    if not high:
        return _checked_text(name, value)
    number = as_number(value) if isinstance(value, str) else value
    if SETTINGS[name].type in (int, int | None):
        is_whole = isinstance(number, float) and number.is_integer()
        return whole_number(name, int(number) if is_whole else number, int(low), int(high))
    return real_number(name, number, low, high)


def _checked_list(name: str, value: Any) -> tuple[str, ...]:
    entries = [value] if isinstance(value, str | os.PathLike) else value
    kind = "file" if name == "data" else "spec"
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise PlygroundError(f"{name} must be a {kind} or a list of {kind}s, not {quote(value)}")
    whole_number(f"the number of {kind}s in {name}", len(entries), 1, MAX_FILES if name == "data" else MAX_OPPONENTS)
    return tuple(_storable(name, os.fspath(entry)) for entry in entries)


def _checked_text(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise PlygroundError(f"{name} must be text, not {quote(value)}")
    if name == "init" or names_code(value):
        return _storable(name, os.fspath(value))
    if name in CHOICES:
        if setting_name(str(value)) not in CHOICES[name]:
            raise unknown(name, value, CHOICES[name])
        return setting_name(str(value))
    return str(value).strip().lower()


def _storable(name: str, text: str) -> str:
    if text != text.encode(errors="replace").decode():
        raise PlygroundError(f"{name} is stored in the run's config.toml, so it must be UTF-8: rename {quote(text)}")
    return text


def as_dict(config: Config) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(config).items() if value is not None}


def as_toml(config: Config) -> str:
    return tomli_w.dumps({"version": VERSION, **as_dict(config)})


def read_settings(path: File) -> dict[str, Any]:
    text = read_text(Path(path), limit=1 << 20)
    try:
        settings = tomllib.loads(text)
        version = settings.pop("version", VERSION)
        if whole_number("version", version, 1, 10**6) > VERSION:
            raise PlygroundError(f"it has the newer format version {version}: upgrade Plyground")
        return checked_settings(settings)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PlygroundError(f"{path} is not valid TOML: {error}") from None
    except PlygroundError as error:
        raise PlygroundError(f"{path}: {error}") from None
