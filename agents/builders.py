"""How each built-in player is made. A builder's keyword parameters are the options that its spec takes."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from ..core.errors import PlygroundError, unknown, whole_number
from ..games.game import Game
from .gtp.client import GtpEngine
from .knowledge.contract import knowledge_of
from .networks.checkpoint import read_checkpoint, shipped_path
from .networks.greedy_player import NetworkPlayer
from .networks.pattern_network import PatternNetwork, search_value
from .networks.torch_search import TorchSearchPlayer
from .player import Analyst, Bot, Player
from .python_bot import PythonBot
from .search.alphabeta import MAX_DEPTH
from .search.alphabeta_player import SearchPlayer
from .search.mcts_player import MAX_SIMULATIONS, MctsPlayer
from .search.solver_player import SolverPlayer, SolvingPlayer
from .simple import FirstPlayer, RandomPlayer


class Order(NamedTuple):
    """What a builder gets besides the spec's options."""

    game: Game
    label: str
    user_network: Any


Depth = Annotated[int | None, 1, MAX_DEPTH]  # A number's annotation holds its range.
Seconds = Annotated[float | None, 0.001, 86_400.0]


def _check_limit(name: str, key: str, amount: int | None, seconds: float | None, example: int | None) -> None:
    """A search is limited by `key` or by time. With an `example` to show, it needs one of them."""
    if amount is not None and seconds is not None:
        raise PlygroundError(f"{name} takes {key}= or time=, not both")
    if amount is None and seconds is None and example is not None:
        either = " or time=" if "time" in options_of(name) else ""
        raise PlygroundError(f"{name} needs {key}={either}, as in {name}:{key}={example}")


def _heuristic_search(order: Order, name: str, depth: int | None, seconds: float | None, chosen: str | None) -> Bot:
    knowledge = knowledge_of(order.game)
    heuristic = knowledge.heuristics.get(chosen or next(iter(knowledge.heuristics)))
    if heuristic is None:
        raise unknown(f"{order.game.name} evaluation function", chosen, knowledge.heuristics)
    if depth is None and seconds is None:
        depth = knowledge.default_depth
    _check_limit(name, "depth", depth, seconds, example=4)
    to_value = functools.partial(operator.mul, heuristic.unit)
    return SearchPlayer(order.game, order.label, heuristic.make(), to_value, depth, seconds, prune=name == "alphabeta")


def _minimax(order: Order, *, depth: Depth = None, eval: str | None = None) -> Player:
    return _heuristic_search(order, "minimax", depth, None, eval)


def _alphabeta(order: Order, *, depth: Depth = None, time: Seconds = None, eval: str | None = None) -> Player:
    return _heuristic_search(order, "alphabeta", depth, time, eval)


def _mcts(
    order: Order,
    *,
    sims: Annotated[int | None, 1, MAX_SIMULATIONS] = None,
    time: Seconds = None,
    c: Annotated[float, 0.0, 100.0] = 1.0,
) -> Player:
    _check_limit("mcts", "sims", sims, time, example=1000)
    return MctsPlayer(order.game, order.label, sims, time, c)


def _solver(order: Order, *, time: Seconds = None) -> Player:
    return SolverPlayer(order.game, order.label, time)


def _dqn(
    order: Order,
    *,
    depth: Depth = None,
    time: Seconds = None,
    solve: Annotated[int, 0, 64] = 0,
    path: str | None = None,
) -> Player:
    game, label = order.game, order.label
    _check_limit("dqn", "depth", depth, time, example=None)
    network = read_checkpoint(shipped_path(game) if path is None else path).network(game, order.user_network)
    bot: Analyst
    if depth is None and time is None:
        bot = NetworkPlayer(network, label)
        bot.act_with_seed(game.start(), 0)  # No move pays for the compile.
    elif isinstance(network, PatternNetwork):
        bot = SearchPlayer(game, label, network.arrays, search_value, depth, time)
    else:
        bot = TorchSearchPlayer(network, label, depth, time)
    return SolvingPlayer(bot, whole_number("solve", solve, 0, knowledge_of(game).solvable.max_empty)) if solve else bot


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
    "human": _human,
}
# These run a user's program, and take the rest of the spec whole.
RUNS_PROGRAMS: dict[str, Callable[[Game, str, str], Player]] = {"gtp": GtpEngine, "py": PythonBot}


@functools.cache
def options_of(name: str) -> dict[str, tuple[Any, ...]]:
    """A player's options, each with its (lowest, highest) value if it is a number."""
    _, *options = inspect.signature(BUILDERS[name]).parameters.values()
    return {option.name: getattr(option.annotation, "__metadata__", ()) for option in options}
