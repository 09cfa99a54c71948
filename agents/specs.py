"""Player specs: `name:key=value,key=value`, a checkpoint's path, `gtp:COMMAND` or `py:module:factory`."""

import functools
import operator
import os
import re
from typing import Any, NamedTuple

from ..games.errors import PlygroundError, check_seed, quote, real_number, unknown, whole_number
from ..games.game import Game
from ..games.registry import make_game
from .checkpoint import read_checkpoint, shipped_path
from .knowledge import knowledge_of
from .mcts import MAX_SIMULATIONS, MctsPlayer
from .network_player import NetworkPlayer, TorchSearchPlayer
from .pattern_network import PatternNetwork, search_value
from .player import Bot, Player, call_user_code, player_name
from .python_bot import PythonBot
from .search import MAX_DEPTH
from .search_player import SearchPlayer
from .simple import FirstPlayer, RandomPlayer
from .solver import SolverPlayer, SolvingPlayer, solvable

PlayerLike = str | os.PathLike[str] | Player

MAX_SPEC = 4096
RUNS_PROGRAMS = ("gtp", "py")
_OPTIONS = {
    "random": (),
    "first": (),
    "minimax": ("depth", "eval"),
    "alphabeta": ("depth", "time", "eval"),
    "mcts": ("sims", "time", "c"),
    "solver": ("time",),
    "dqn": ("depth", "time", "solve", "path"),
    "human": (),
}
_WHOLE = {"depth": (1, MAX_DEPTH), "sims": (1, MAX_SIMULATIONS), "solve": (0, 64)}
_REAL = {"time": (0.001, 86_400.0), "c": (0.0, 100.0)}


class Spec(NamedTuple):
    name: str
    options: dict[str, Any]  # for gtp and py, "target" holds the rest of the spec


def parse_spec(spec: "str | os.PathLike[str]") -> Spec:
    """Check a spec's grammar and ranges. It loads nothing and runs nothing."""
    if not isinstance(spec, str):
        return Spec("dqn", {"path": os.fspath(spec)})
    if len(spec) > MAX_SPEC or "\0" in spec:
        raise PlygroundError(f"a player spec is at most {MAX_SPEC:,} printable characters, and {quote(spec)} is not")
    head, _, rest = spec.strip().partition(":")
    name = head.strip().lower()
    if name in RUNS_PROGRAMS:
        return Spec(name, {"target": rest.strip()})
    if name not in _OPTIONS:
        if os.path.exists(spec.strip()) or re.search(r"[/\\]|\.\w+$", head) or re.match(r"\w:[/\\]", spec):
            return Spec("dqn", {"path": spec.strip()})
        name = name.replace("-", "").replace("_", "")
    if name not in _OPTIONS:
        raise PlygroundError(f"{unknown('player', head, [*_OPTIONS, *RUNS_PROGRAMS])}, or give a checkpoint's path")
    return Spec(name, _parse_options(name, rest))


def _parse_options(name: str, text: str) -> dict[str, Any]:
    text, *path = re.split(r"(?:^|[,;\s])\s*path\s*=", text, maxsplit=1, flags=re.IGNORECASE)
    items = [item.partition("=") for item in re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", text.lower())) if item]
    options: dict[str, Any] = {}
    for key, equals, value in items + [("path", "=", value.strip()) for value in path]:
        if not equals and (key in _OPTIONS[name] or not key.isalpha()):
            raise PlygroundError(f"options of {name} are written key=value, and {quote(key)} is not")
        if key not in _OPTIONS[name]:
            raise unknown(f"{name} option", key, _OPTIONS[name])
        if key in options:
            raise PlygroundError(f"{name} has {key}= twice")
        if not value:
            raise PlygroundError(f"{name} has no value after {key}=")
        options[key] = _parse_value(key, value)
    return options


def _parse_value(key: str, text: str) -> Any:
    if key not in _WHOLE and key not in _REAL:
        return text
    try:
        number: Any = int(text) if key in _WHOLE else float(text.removesuffix("s"))
    except ValueError:
        number = text
    return whole_number(key, number, *_WHOLE[key]) if key in _WHOLE else real_number(key, number, *_REAL[key])


def _one_of(spec: Spec, key: str, example: int, default: int | None = None, needed: bool = True) -> tuple[Any, Any]:
    """(the option `key`, time), of which at most one is set."""
    amount, seconds = spec.options.get(key), spec.options.get("time")
    if amount is not None and seconds is not None:
        raise PlygroundError(f"{spec.name} takes {key}= or time=, not both")
    if amount is None and seconds is None:
        amount = default
        if needed and default is None:
            either = " or time=" if "time" in _OPTIONS[spec.name] else ""
            raise PlygroundError(f"{spec.name} needs {key}={either}, as in {spec.name}:{key}={example}")
    return amount, seconds


def _search_player(game: Game, label: str, spec: Spec) -> Bot:
    knowledge = knowledge_of(game)
    name = spec.options.get("eval", next(iter(knowledge.heuristics)))
    if name not in knowledge.heuristics:
        raise unknown(f"{game.name} evaluation function", name, knowledge.heuristics)
    heuristic = knowledge.heuristics[name]
    depth, seconds = _one_of(spec, "depth", 4, knowledge.default_depth)
    to_value = functools.partial(operator.mul, heuristic.unit)
    return SearchPlayer(game, label, heuristic.make(), to_value, depth, seconds, prune=spec.name == "alphabeta")


def _network_player(game: Game, label: str, spec: Spec, own: Any) -> Bot:
    depth, seconds = _one_of(spec, "depth", 6, needed=False)
    network = read_checkpoint(spec.options.get("path", shipped_path(game))).network(game, own)
    bot: Bot
    if depth is None and seconds is None:
        bot = NetworkPlayer(network, label)
        bot.pick(game.start(), 0)  # No move pays for the compile.
    elif isinstance(network, PatternNetwork):
        bot = SearchPlayer(game, label, network.arrays, search_value, depth, seconds)
    else:
        bot = TorchSearchPlayer(network, label, depth, seconds)
    if spec.options.get("solve"):
        return SolvingPlayer(bot, whole_number("solve", spec.options["solve"], 0, solvable(game).max_empty))
    return bot


def _build(game: Game, label: str, spec: Spec, network: Any) -> Player:
    match spec.name:
        case "random":
            return RandomPlayer(game, label)
        case "first":
            return FirstPlayer(game, label)
        case "minimax" | "alphabeta":
            return _search_player(game, label, spec)
        case "mcts":
            return MctsPlayer(game, label, *_one_of(spec, "sims", 1000), spec.options.get("c", 1.0))
        case "solver":
            return SolverPlayer(game, label, spec.options.get("time"))
        case "dqn":
            return _network_player(game, label, spec, network)
        case "gtp":
            from .gtp_engine import GtpEngine

            return GtpEngine(game, label, spec.options["target"])
        case "human":
            from .human import HumanPlayer

            return HumanPlayer(game)
        case _:
            return PythonBot(game, label, spec.options["target"])


def is_spec(player: object) -> bool:
    return isinstance(player, str | os.PathLike)


def label_of(player: PlayerLike) -> str:
    return str(player).strip() if is_spec(player) else player_name(player)


def load_player(spec: PlayerLike, game: "Game | str", seed: int | None = None, *, network: Any = None) -> Any:
    """The player that a spec names. A player is returned as it is.

    `seed` fixes how it breaks ties. `network` is your own torch module or its class, for a checkpoint trained with one.
    Raises `PlygroundError`, or `CheckpointError` for a checkpoint that cannot be used.
    """
    game = make_game(game)
    if seed is not None:
        check_seed(seed)
    if not isinstance(spec, str | os.PathLike):
        if isinstance(spec, type) or not callable(getattr(spec, "act", None)):
            raise PlygroundError(f"a player is a spec or an object with an act method, not {quote(spec)}")
        if isinstance(spec, Bot) and spec.game is not game:
            raise PlygroundError(f"player {spec.name} was loaded for {spec.game.name}, not for {game.name}")
        return spec
    player = _build(game, label_of(spec), parse_spec(spec), network)
    if seed is not None and hasattr(player, "reset"):
        call_user_code(label_of(spec), "in reset", player.reset, seed)
    return player
