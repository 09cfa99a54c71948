"""Every setting of a run, with its default, its range and its line of help. Importing this compiles nothing."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

MAX_WORKERS = 32
MAX_REPLAY = 1 << 23  # plies
# What the first release's runs mean by the settings that they do not store.
FIRST_RELEASE: dict[str, Any] = {"workers": 1, "algorithm": "dqn"}


def _setting(default: Any, about: str, low: float = 0, high: float = 0, shown: str | None = None) -> Any:
    """A setting with no range is text. `shown` describes a default that is chosen when the run starts."""
    shown = shown or ("none" if default is None else str(default))
    return field(default=default, metadata={"help": about, "range": (low, high), "shown": shown})


@dataclass(frozen=True)
class Config:
    """These defaults are the DQN's with the pattern network. A game, a network or an algorithm changes some."""

    game: str = _setting("", "The game that the run is for. It comes from the command's first argument.", shown="none")
    minutes: float | None = _setting(None, "Stop after this many minutes of training.", 0.0001, 1e6, "2 without steps")
    steps: int | None = _setting(None, "Stop after this many plies.", 1, 10**15)
    seed: int = _setting(0, "The number that every random choice follows from.", 0, 2**63 - 1, "random")
    algorithm: str = _setting("dqn", "How the agent learns: dqn or alphazero.")
    opponent: tuple[str, ...] = _setting(
        ("self@0.92", "curriculum@0.03", "random@0.05"),
        "Who the agent plays: self, curriculum, pool or a player, each with an optional @WEIGHT.",
        shown="mostly self",
    )
    network: str = _setting(
        "pattern",
        "The network: pattern, value-mlp, value-conv, mlp or conv for dqn, policy-mlp or resnet for alphazero, or your "
        "own as py:MODULE:NAME.",
        shown="pattern or policy-mlp",
    )
    width: int = _setting(
        32, "The network's size: values in a table row (a multiple of 32), channels, or hidden units.", 1, 512
    )
    patterns: str | None = _setting(
        None,
        "What the pattern network reads in a game other than the four standard ones: placed, regions or shared, and "
        "shapes such as 2x3, line5 or ring, joined by +.",
        shown="the game's",
    )
    stored_rows: int | None = _setting(
        None,
        "A checkpoint keeps only this many of the pattern table's rows, the largest. Learning still uses every row.",
        1,
        2**28,
        "all",
    )
    stored_bits: int | None = _setting(
        None, "A checkpoint keeps each value of the pattern table in 16 bits, or rounded to 8.", 8, 16, "16"
    )
    init: str | None = _setting(None, "A checkpoint whose weights the run starts from, or dqn for the shipped network.")
    data: tuple[str, ...] | None = _setting(
        None, "A file of stored games to learn from, in place of self-play. It may be repeated."
    )
    imitation: float | None = _setting(
        None,
        "With data, a DQN learns that every other move is worth at least this much less than the one played. With 0, "
        "it learns from the results alone.",
        0,
        1,
        "0.05, or 0.3 for an output per action",
    )
    workers: int = _setting(
        1,
        "How many shares the pattern network's work, or AlphaZero's self-play, is cut into. The result depends on it, "
        "and never on --threads.",
        1,
        MAX_WORKERS,
        "the machine's cores",
    )
    sims: int | None = _setting(None, "How many simulations AlphaZero's search has for each move.", 2, 1600, "8 or 16")
    envs: int = _setting(1024, "How many games are played side by side.", 1, 1 << 14, "1024 for every two workers")
    round_length: int = _setting(16, "How many plies each of those games plays in a round.", 2, 256)
    replay_rounds: int = _setting(6, "How many of the latest rounds the replay buffer holds.", 1, 1024)
    reuse: float = _setting(2.0, "How many samples are drawn from the replay buffer for each new ply.", 0.01, 64)
    batch_size: int = _setting(1024, "How many samples make one step of the optimiser.", 1, 1 << 16)
    optimizer: str | None = _setting(None, "How a torch network's weights are updated: soap or adam.", shown="soap")
    learning_rate: float = _setting(
        0.0007, "The optimiser's rate at the start. It falls linearly to zero by the end.", 0, 1e9
    )
    table_rate: float = _setting(0.004, "The starting rate for the pattern table's rows. It falls to zero too.", 0, 1e9)
    trace: float = _setting(
        0.65, "The lambda of the returns. At 0 a target looks one ply ahead, and near 1 it follows the game far.", 0, 1
    )
    discount: float = _setting(
        1.0, "A result is multiplied by this for each ply until it comes. Below 1, a sooner win is worth more.", 0.5, 1
    )
    margin_scale: float | None = _setting(
        None,
        "A finished game's reward is tanh(disc lead / margin_scale). With 0, only winning or losing counts.",
        0,
        1000,
        "16 at Othello",
    )
    epsilon: float = _setting(0.03, "The chance that the agent plays a uniformly random move.", 0, 1)
    temperature: float = _setting(
        0.03, "Other moves are drawn from a softmax of Q at this temperature. With 0, the best is played.", 0, 10
    )
    opening_plies: int = _setting(10, "Each game starts with a random number of random plies, up to this many.", 0, 62)
    curriculum_depth: int = _setting(3, "The deepest search that the curriculum opponent rises to.", 1, 8)
    milestones: int | None = _setting(
        None, "How many times the run is scored and a snapshot is saved, evenly spaced.", 1, 1000, "4 to 20"
    )
    score_games: int | None = _setting(
        None, "How many games are played against each scoring opponent at a milestone.", 1, 100_000, "32 to 200"
    )
    score_against: tuple[str, ...] | None = _setting(
        None, "The built-in bots or checkpoints that a milestone scores against.", shown="random and alpha-beta"
    )


SETTINGS = {setting.name: setting for setting in dataclasses.fields(Config)}


def help_line(name: str) -> str:
    """As the command line shows it."""
    return "{help}  [default: {shown}]".format(**SETTINGS[name].metadata)
