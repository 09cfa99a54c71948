"""Every default, as one table. The rows that apply to a run are taken in order, and a later one wins.

`plyground train GAME --dry-run` shows what a run gets, and from which row. Importing this compiles nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .settings import SETTINGS

DEFAULT_MINUTES = 2.0


class Case(NamedTuple):
    """All that a run's defaults depend on."""

    game: str
    cells: int
    actions: int
    algorithm: str = "dqn"
    network: str = "pattern"
    head: str = "value"  # the network's `Head`
    has_data: bool = False
    preset: str = "default"
    loss: str | None = None  # if it is given
    is_small: bool = True  # whether the board fits in 8x8
    on_bitboards: bool = True
    is_plain: bool = True  # whether it is small, and its only state is one kind of piece for each side
    fills_in_step: bool = False  # whether it only puts down pieces and has a forced pass, as Othello does
    is_narrow: bool = True  # whether a turn has at most 20 ways to go
    is_compiled: bool = True

    @property
    def family(self) -> str:
        return self.game.partition(":")[0]

    @property
    def is_dqn(self) -> bool:
        return self.algorithm == "dqn"

    @property
    def is_pattern(self) -> bool:
        return self.is_dqn and self.network == "pattern"


class Row(NamedTuple):
    name: str
    applies: Callable[[Case], bool]
    values: dict[str, Any]  # A value may be a function of the case.


_BASE = {
    "algorithm": "dqn",
    "opponent": ("self@0.92", "curriculum@0.03", "random@0.05"),
    "network": "pattern",
    "width": 32,
    "workers": 1,
    "envs": 1024,
    "round_length": 16,
    "replay_rounds": 6,
    "buffer": 0,
    "symmetries": True,
    "reuse": 2.0,
    "batch_size": 1024,
    "loss": "cross_entropy",
    "learning_rate": 0.0007,
    "table_rate": 0.004,
    "final_rate": 0.0,
    "trace": 0.65,
    "discount": 1.0,
    "epsilon": 0.03,
    "temperature": 0.03,
    "opening_plies": 10,
    "curriculum_depth": 3,
}

_ALGORITHMS = [
    Row(
        "the DQN",
        lambda run: run.is_dqn,
        {
            "preset": "default",
            "priority": 0.0,
            "target_period": 0,
            "n_step": 1,
            "double": False,
            "epsilon_fraction": 0.1,
            "lead_exploration": 1.0,
        },
    ),
    Row(
        "AlphaZero",
        lambda run: run.algorithm == "alphazero",
        {
            "opponent": ("self",),
            "network": "policy-mlp",
            "sims": 16,
            "envs": 32,
            "replay_rounds": 32,
            "reuse": 4.0,
            "batch_size": 256,
            "learning_rate": 0.003,
            "trace": 0.7,
        },
    ),
    # An MLP must learn each shape anew at every place on the board.
    Row(
        "AlphaZero past 8x8",
        lambda run: run.algorithm == "alphazero" and not run.is_small and not run.has_data,
        {"network": "pattern"},
    ),
]

_NETWORKS = [
    Row("a torch network", lambda run: run.network != "pattern", {"optimizer": "soap"}),
    # In these two, `reuse` makes learning take about as long as acting, which keeps two cores busy.
    Row(
        "a torch network with one value",
        lambda run: run.is_dqn and run.network != "pattern" and run.head == "value",
        {"envs": 256, "replay_rounds": 16, "reuse": 2.25, "learning_rate": 0.005},
    ),
    Row(
        "a network with a value for each action",
        lambda run: run.is_dqn and run.head == "action values",
        {"envs": 1024, "replay_rounds": 3, "reuse": 0.75, "learning_rate": 0.007, "double": True},
    ),
    Row("mlp and conv", lambda run: run.network in ("mlp", "conv"), {"dueling": True, "output": "tanh"}),
    Row("an MLP", lambda run: run.network in ("value-mlp", "mlp"), {"width": 128}),
    Row(
        "the value-conv network",
        lambda run: run.network == "value-conv",
        {
            "width": lambda run: 16 if run.cells > 48 else 32,
            "batch_size": 512,
        },  # A channel costs more on a large board.
    ),
    Row(
        "the conv network",
        lambda run: run.network == "conv",
        {"envs": 128, "replay_rounds": 16, "batch_size": 256, "learning_rate": 0.002},
    ),
    Row(
        "AlphaZero with the pattern network",
        lambda run: run.algorithm == "alphazero" and run.network == "pattern",
        {"width": 64, "sims": 4, "envs": 16, "round_length": 32, "reuse": 10.0, "learning_rate": 0.002, "trace": 0.85},
    ),
    Row(
        "the policy-mlp network",
        lambda run: run.network == "policy-mlp",
        {
            "width": 192,
            "sims": 8,
            "envs": 512,
            "round_length": 8,
            "replay_rounds": 16,
            "batch_size": 1024,
            "learning_rate": 0.005,
        },
    ),
]

_GAMES = [
    # Where acting is as cheap as learning, a new ply teaches more than a second look at an old one.
    Row(
        "the pattern network at Connect4 or Othello, up to 8x8",
        lambda run: run.is_pattern and run.family in ("connect4", "othello") and run.on_bitboards,
        {"envs": 2048, "replay_rounds": 3, "reuse": 1.0, "learning_rate": 0.0014, "table_rate": 0.008},
    ),
    # Longer openings and more exploration make fewer mistakes in unusual positions, though they score less in matches.
    Row("Connect4", lambda run: run.family == "connect4" and run.on_bitboards, {"opening_plies": 16}),
    Row(
        "the DQN at Connect4",
        lambda run: run.is_dqn and run.family == "connect4" and run.on_bitboards,
        {"temperature": 0.04, "trace": 0.8},
    ),
    Row(
        "the pattern network at Connect4",
        lambda run: run.is_pattern and run.family == "connect4" and run.on_bitboards,
        {"learning_rate": 0.003},
    ),
    # A side that is winning shows, by straying, which of its moves keep the win. Its games also stay open for longer.
    Row(
        "the pattern network at Connect4 on 6x7",
        lambda run: run.is_pattern and run.game == "connect4",
        {"lead_exploration": 3.0, "opening_plies": 13},
    ),
    Row("a torch network at Connect4", lambda run: run.game == "connect4" and not run.is_pattern, {"opening_plies": 6}),
    Row(
        "a torch DQN at Connect4",
        lambda run: run.game == "connect4" and run.is_dqn and not run.is_pattern,
        {"temperature": 0.02, "epsilon": 0.02},
    ),
    Row("tic-tac-toe", lambda run: run.game == "tictactoe", {"opening_plies": 5}),
    Row("the DQN at tic-tac-toe", lambda run: run.game == "tictactoe" and run.is_dqn, {"epsilon": 0.2}),
    # A third turn of search would take longer than the network's own play.
    Row(
        "a game with many moves, and not on bitboards",
        lambda run: not run.on_bitboards and not run.is_narrow,
        {"curriculum_depth": lambda run: 2 if run.is_small else 1},
    ),
    Row("a game that is not compiled", lambda run: not run.is_compiled, {"curriculum_depth": 1}),
    # Among many moves a softmax strays often, and shared tables learn so fast that old targets soon mislead.
    Row(
        "the DQN at a large or rich game",
        lambda run: run.is_dqn and not run.is_plain,
        {"temperature": 0.008, "epsilon": 0.01, "trace": 0.8},
    ),
    Row(
        "the pattern network at a large or rich game",
        lambda run: run.is_pattern and not run.is_plain,
        {"replay_rounds": 2, "table_rate": 0.003},
    ),
    # Such games all run until the board is full. Short rounds would fill the replay buffer with one phase of the game.
    Row(
        "a large game that fills its board",
        lambda run: run.is_dqn and not run.is_plain and run.fills_in_step,
        {"round_length": 96},
    ),
    Row(
        "the pattern network at a large game that fills its board",
        lambda run: run.is_pattern and not run.is_plain and run.fills_in_step,
        {"envs": 128},
    ),
    Row(
        "Othello", lambda run: run.family == "othello", {"margin_scale": lambda run: run.cells / 4, "temperature": 0.03}
    ),
    Row(
        "the pattern network at Othello, past 8x8",
        lambda run: run.is_pattern and run.family == "othello" and not run.is_small,
        {"width": 64, "reuse": 1.0, "trace": 0.7, "learning_rate": 0.0014, "table_rate": 0.005},
    ),
    # In the next two a ply costs as much as 20 samples. With so few plies, many short rounds teach the most.
    Row(
        "the pattern network at Gomoku or mnk, past 8x8",
        lambda run: run.is_pattern and run.family in ("gomoku", "mnk") and not run.on_bitboards,
        {"width": 64, "envs": 128, "replay_rounds": 16, "reuse": 6.0, "batch_size": 256, "discount": 0.97},
    ),
    Row(
        "the pattern network at Go",
        lambda run: run.is_pattern and run.family == "go",
        {
            "width": 64,
            "envs": 128,
            "round_length": 48,
            "replay_rounds": 6,
            "reuse": 3.0,
            "batch_size": 256,
            "learning_rate": 0.002,
            "table_rate": 0.0025,
            "trace": 0.85,
            "temperature": 0.006,
        },
    ),
    # People leave dead stones on the board, so a stored game's last position does not show its margin.
    Row("Go", lambda run: run.family == "go" and not run.has_data, {"margin_scale": lambda run: run.cells / 4}),
    # A win takes many quiet moves, and without a discount one is as good as another until the game is drawn.
    Row(
        "the pattern network at checkers",
        lambda run: run.is_pattern and run.family == "checkers",
        {"width": 64, "envs": 512, "round_length": 32, "replay_rounds": 3, "reuse": 1.5, "discount": 0.99},
    ),
    # Such a network learns only from the moves that are played. Among many, a search's moves show it good ones.
    Row(
        "a value for each of many actions",
        lambda run: run.is_dqn and run.head == "action values" and run.network != "conv" and run.actions > 48,
        {"opponent": ("self@0.35", "curriculum@0.6", "random@0.05"), "epsilon": 0.06, "envs": 512},
    ),
]

_STORED_GAMES = [
    Row("stored games", lambda run: run.has_data, {"opponent": ("self",)}),
    # A value for each action has nothing but imitation to tell it about the moves that are not played.
    Row(
        "the DQN on stored games",
        lambda run: run.has_data and run.is_dqn,
        {"imitation": lambda run: 0.3 if run.head == "action values" else 0.05},
    ),
    # With no search its plies cost little.
    Row("AlphaZero on stored games", lambda run: run.has_data and not run.is_dqn, {"reuse": 1.0}),
]

# The ingredients are those of Mnih et al. (2015). The sizes are for minutes on a small board, where theirs took days.
_PRESETS = [
    Row(
        "the textbook preset",
        lambda run: run.preset == "textbook",
        {
            "network": "mlp",
            "opponent": ("self",),
            "opening_plies": 0,
            "target_period": 8192,
            "n_step": 1,
            "double": False,
            "discount": 0.99,
            "margin_scale": 0.0,
            "buffer": lambda run: 1_000_000 if run.on_bitboards else 100_000,  # Other games have larger states.
            "priority": 0.0,
            "symmetries": False,
            "epsilon_start": 1.0,
            "epsilon": 0.1,
            "epsilon_fraction": 0.3,
            "temperature": 0.0,
            "lead_exploration": 1.0,
            "loss": "huber",
            "learning_rate": 0.001,
            "final_rate": 1.0,
            "envs": 256,
            "round_length": 8,
            "batch_size": 256,
            "reuse": 4.0,
        },
    ),
    Row("the textbook preset", lambda run: run.preset == "textbook" and not run.is_pattern, {"optimizer": "adam"}),
    Row(
        "the textbook preset",
        lambda run: run.preset == "textbook" and run.network in ("mlp", "conv"),
        {"dueling": False, "output": lambda run: "tanh" if run.loss == "cross_entropy" else "linear"},
    ),
]

TABLE = [Row("every run", lambda run: True, _BASE), *_ALGORITHMS, *_NETWORKS, *_GAMES, *_STORED_GAMES, *_PRESETS]

# The defaults that are no number in the table. `sizes.py` works out those that depend on the run's size.
IN_WORDS = {
    "minutes": f"{DEFAULT_MINUTES:g} without steps",
    "seed": "random",
    "patterns": "the game's",
    "stored_rows": "all",
    "stored_bits": "16",
    "workers": "the machine's cores",
    "milestones": "4 to 20",
    "score_games": "32 to 200",
    "score_against": "random and alpha-beta",
}
_MAIN_CASES = (Case("connect4", cells=42, actions=7), Case("othello", cells=64, actions=65))
# Where a main case has no value, the help gives the one that it would have with this change.
_OTHER_CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "sims": ("with alphazero", {"algorithm": "alphazero", "network": "policy-mlp"}),
    "dueling": ("with mlp or conv", {"network": "mlp"}),
    "output": ("with mlp or conv", {"network": "mlp"}),
    "optimizer": ("with a torch network", {"network": "value-mlp"}),
    "imitation": ("with data", {"has_data": True}),
}


class Default(NamedTuple):
    value: Any
    row: str


def defaults_for(case: Case) -> dict[str, Default]:
    defaults = {}
    for row in TABLE:
        if row.applies(case):
            for name, value in row.values.items():
                defaults[name] = Default(value(case) if callable(value) else value, row.name)
    return defaults


def shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return " ".join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def default_in_words(name: str) -> str:
    """For `--help` and the manual: what `train connect4` and `train othello` use."""
    if name in IN_WORDS:
        return IN_WORDS[name]
    condition, change = _OTHER_CASES.get(name, ("for every two workers" if name == "envs" else "", {}))
    by_game = {}
    for case in _MAIN_CASES:
        default = defaults_for(case._replace(**change)).get(name)
        by_game[case.game] = shown(default.value if default else None)
    if len(set(by_game.values())) == 1:
        return f"{by_game['connect4']} {condition}".strip()
    return ", ".join(f"{value} at {game}" for game, value in by_game.items())


def help_line(name: str) -> str:
    return f"{SETTINGS[name].metadata['help']}  [default: {default_in_words(name)}]"
