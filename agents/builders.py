"""How each built-in player is made. A builder's keyword parameters are the options that its spec takes."""

import dataclasses
import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from ..core.errors import PlygroundError, real_number, unknown, whole_number
from ..core.threads import NO_LIMIT
from ..games.game import Game
from ..games.knowledge import Solvable
from .engine.player import MAX_THREADS, Engine, Limits
from .networks.checkpoint import Checkpoint, read_checkpoint, shipped_path
from .networks.players import LEVELS, LevelPlayer, NetworkPlayer, ladder, policy_and_value_of
from .networks.storage import peek
from .player import Analyst, Bot, FirstPlayer, Player, RandomPlayer
from .programs import KaggleBot, PythonBot
from .protocols.gtp_client import GtpEngine
from .search.alphabeta import MAX_DEPTH, MAX_TURNS
from .search.alphabeta_player import SearchPlayer
from .search.forest import MAX_GUIDED, GuidedPlayer
from .search.mcts import MAX_SIMULATIONS, MctsPlayer
from .search.solver import SolverPlayer, SolvingPlayer


class Order(NamedTuple):
    """What a builder gets besides the spec's options."""

    game: Game
    label: str
    user_network: Any


Depth = Annotated[int | None, 1, MAX_DEPTH]  # A number's annotation holds its range.
Turns = Annotated[int | None, 1, MAX_TURNS]
Seconds = Annotated[float | None, 0.001, 86_400.0]


def _check_limit(name: str, key: str, amount: int | None, seconds: float | None, example: int | None) -> None:
    """A search is limited by `key` or by time. With an `example` to show, it needs one of them."""
    if amount is not None and seconds is not None:
        raise PlygroundError(f"{name} takes {key}= or time=, not both")
    if amount is None and seconds is None and example is not None:
        either = " or time=" if "time" in options_of(name) else ""
        raise PlygroundError(f"{name} needs {key}={either}, as in {name}:{key}={example}")


def _heuristic_search(
    order: Order, name: str, depth: int | None, turns: int | None, seconds: float | None, chosen: str | None
) -> Bot:
    knowledge = order.game.knowledge
    heuristic = knowledge.heuristics.get(chosen or next(iter(knowledge.heuristics)))
    if heuristic is None:
        raise unknown(f"{order.game.name} evaluation function", chosen, knowledge.heuristics)
    if turns is not None:
        if depth is not None:
            raise PlygroundError(f"{name} takes depth= or turns=, not both")
        _check_limit(name, "turns", turns, seconds, example=None)
        depth = turns
    if depth is None and seconds is None:
        depth = knowledge.default_depth
    _check_limit(name, "depth", depth, seconds, example=4)
    to_value = functools.partial(operator.mul, heuristic.unit)
    bot = SearchPlayer(
        order.game,
        order.label,
        heuristic.make(),
        to_value,
        depth,
        seconds,
        prune=name == "alphabeta",
        in_turns=turns is not None,
    )
    bot.large_lead = heuristic.large_lead
    return bot


def _minimax(order: Order, *, depth: Depth = None, turns: Turns = None, eval: str | None = None) -> Player:
    return _heuristic_search(order, "minimax", depth, turns, None, eval)


def _alphabeta(
    order: Order, *, depth: Depth = None, turns: Turns = None, time: Seconds = None, eval: str | None = None
) -> Player:
    return _heuristic_search(order, "alphabeta", depth, turns, time, eval)


def _mcts(
    order: Order,
    *,
    sims: Annotated[int | None, 1, MAX_SIMULATIONS] = None,
    time: Seconds = None,
    c: Annotated[float | None, 0.0, 100.0] = None,
    path: str | None = None,
) -> Player:
    game = order.game
    _check_limit("mcts", "sims", sims, time, example=1000 if path is None else 200)
    if path is None:
        return MctsPlayer(game, order.label, sims, time, 1.0 if c is None else c)
    if c is not None:
        raise PlygroundError("mcts takes c= or path=, not both: with a checkpoint, its network chooses what to explore")
    whole_number("sims, with a checkpoint,", sims or 1, 1, MAX_GUIDED)
    checkpoint = read_checkpoint(path)
    bot = GuidedPlayer(game, order.label, policy_and_value_of(checkpoint.network(game, order.user_network)), sims, time)
    bot.margin_scale = _margin_scale(game, checkpoint)
    return bot


@functools.cache
def _best_solver(game: Game) -> Solvable:
    """A network only orders the solver's moves, so it changes the speed and never a score."""
    solvable = game.knowledge.solvable
    if solvable.guided is None:
        return solvable
    network: Any = read_checkpoint(shipped_path(game)).network(game)
    return dataclasses.replace(solvable, solver=solvable.guided(network.arrays))


def _solver(order: Order, *, time: Seconds = None) -> Player:
    return SolverPlayer(order.game, order.label, time, _best_solver(order.game))


def _margin_scale(game: Game, checkpoint: Checkpoint) -> float:
    """What the network's values are the tanh of a lead over, or 0 if they are not."""
    scale = checkpoint.header["config"].get("margin_scale") if game.knowledge.final_margins else None
    return real_number("the checkpoint's margin_scale", scale or 0, 0, 1000)


_ladders: dict[str, Any] = {}  # by the checkpoint's checksum


def _dqn(
    order: Order,
    *,
    depth: Depth = None,
    time: Seconds = None,
    solve: Annotated[int, 0, 64] = 0,
    level: Annotated[int | None, 1, LEVELS] = None,
    path: str | None = None,
) -> Player:
    game = order.game
    label = order.label
    _check_limit("dqn", "depth", depth, time, example=None)
    if level and (depth or time or solve):
        raise PlygroundError("dqn takes level= alone: a level plays with no search")
    checkpoint = read_checkpoint(shipped_path(game) if path is None else path)
    network = checkpoint.network(game, order.user_network)
    bot: Analyst
    if level and level < LEVELS:
        if (key := peek(checkpoint.path)["checksum"]) not in _ladders:
            _ladders[key] = ladder(network)
        bot = LevelPlayer(network, label, _ladders[key][level - 1])
    elif depth is None and time is None:
        bot = NetworkPlayer(network, label)
        bot.act_with_seed(game.start(), 0)  # No move pays for the compile.
    else:
        bot = checkpoint.kind.searcher(network, label, depth, time)
    bot.margin_scale = _margin_scale(game, checkpoint)
    if not solve:
        return bot
    return SolvingPlayer(bot, whole_number("solve", solve, 0, game.knowledge.solvable.max_empty), _best_solver(game))


def _engine(
    order: Order,
    *,
    time: Seconds = None,
    clock: Seconds = None,
    nodes: Annotated[int | None, 1, 10**12] = None,
    threads: Annotated[int, 1, MAX_THREADS] = 1,
    path: str | None = None,
) -> Player:
    if [time, clock, nodes].count(None) < 2:
        raise PlygroundError("engine takes one of time=, clock= and nodes=")
    game = order.game
    checkpoint = read_checkpoint(shipped_path(order.game) if path is None else path)
    if not checkpoint.kind.is_compiled:
        raise PlygroundError(f"engine needs a pattern network, and {checkpoint.path} holds a torch one: use dqn:time=")
    network: Any = checkpoint.network(game)
    limits = Limits(time or math.inf, nodes or NO_LIMIT)
    return Engine(network, order.label, _margin_scale(game, checkpoint), _best_solver(game), limits, clock, threads)


def _human(order: Order) -> Player:
    from .human import HumanPlayer

    return HumanPlayer(order.game)


BUILDERS: dict[str, Callable[..., Player]] = {
    "random": lambda order: RandomPlayer(order.game, order.label),
    "first": lambda order: FirstPlayer(order.game, order.label),
    "minimax": _minimax,
    "alphabeta": _alphabeta,
    "mcts": _mcts,
    "solver": _solver,
    "dqn": _dqn,
    "engine": _engine,
    "human": _human,
}
# These run a user's program, and take the rest of the spec whole.
RUNS_PROGRAMS: dict[str, Callable[[Game, str, str], Player]] = {"gtp": GtpEngine, "py": PythonBot, "kaggle": KaggleBot}


@functools.cache
def options_of(name: str) -> dict[str, tuple[Any, ...]]:
    """A player's options, each with its (lowest, highest) value if it is a number."""
    _, *options = inspect.signature(BUILDERS[name]).parameters.values()
    return {option.name: getattr(option.annotation, "__metadata__", ()) for option in options}
