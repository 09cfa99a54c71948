"""The built-in players: how each is made, and about how long it takes over a move.

A builder's keyword parameters are the options that its spec takes. Its cost is a guess from those options alone, so
that what depends on it, such as the size of a run, is the same on every machine.
"""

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
from .engine.player import Engine, Limits
from .networks.checkpoint import Checkpoint, holds_pattern_network, read_checkpoint, shipped_path
from .networks.players import LEVELS, LevelPlayer, NetworkPlayer, ladder, policy_and_value_of
from .networks.storage import peek
from .player import Analyst, FirstPlayer, Player, RandomPlayer
from .programs import KaggleBot, PythonBot
from .protocols.gtp_client import GtpEngine
from .protocols.nboard_client import NBoardEngine
from .search.alphabeta import MAX_DEPTH, MAX_TURNS
from .search.alphabeta_player import SearchPlayer
from .search.forest import MAX_GUIDED, GumbelPlayer
from .search.mcts import MAX_SIMULATIONS, MctsPlayer
from .search.solver import SolverPlayer, SolvingPlayer

Depth = Annotated[int | None, 1, MAX_DEPTH]  # A number's annotation holds its range.
Turns = Annotated[int | None, 1, MAX_TURNS]
Threads = Annotated[int, 1, 64]
Seconds = Annotated[float | None, 0.001, 86_400.0]

Options = dict[str, Any]  # those that a spec gives
Builder = Callable[..., Player]
Cost = Callable[[Game, Options], float]  # the seconds of a move, where the spec gives no time=

BUILDERS: dict[str, Builder] = {}
# These run a user's program. Each gets the game, its label, and the rest of the spec whole.
RUNS_PROGRAMS: dict[str, Builder] = {}
COSTS: dict[str, Cost] = {}  # of the players in both

_ladders: dict[str, Any] = {}  # the levels' sharpnesses, by the checkpoint's checksum


class BuildContext(NamedTuple):
    """What a builder gets besides the spec's options."""

    game: Game
    label: str
    user_network: Any


def _player(name: str, cost: Cost, table: dict[str, Builder] = BUILDERS) -> Callable[[Builder], Builder]:
    """Make a function the builder of the specs that begin with `name`."""

    def register(builder: Builder) -> Builder:
        table[name] = builder
        COSTS[name] = cost
        return builder

    return register


def _fixed_cost(seconds: float) -> Cost:
    return lambda game, options: seconds


def _search_cost(seconds_a_node: float, exponent: float) -> Cost:
    """For a search that visits `branching_factor ** (exponent * depth)` nodes. Alpha-beta skips most of the tree."""

    def cost(game: Game, options: Options) -> float:
        depth = options.get("depth") or options.get("turns")
        if not depth:
            return 0.0
        knowledge = game.knowledge
        branching_factor = knowledge.branching_factor
        if "turns" in options and knowledge.turn_branching_factor:
            branching_factor = knowledge.turn_branching_factor
        return float(seconds_a_node * knowledge.ply_cost * branching_factor ** (min(depth, 20) * exponent))

    return cost


@_player("random", _fixed_cost(0.0))
def _random(context: BuildContext) -> Player:
    return RandomPlayer(context.game, context.label)


@_player("first", _fixed_cost(0.0))
def _first(context: BuildContext) -> Player:
    return FirstPlayer(context.game, context.label)


def _check_limit(name: str, key: str, amount: int | None, seconds: float | None, example: int | None) -> None:
    """A search is limited by `key` or by time. With an `example` to show, it needs one of them."""
    if amount is not None and seconds is not None:
        raise PlygroundError(f"{name} takes {key}= or time=, not both")
    if amount is None and seconds is None and example is not None:
        either = " or time=" if "time" in options_of(name) else ""
        raise PlygroundError(f"{name} needs {key}={either}, as in {name}:{key}={example}")


def _heuristic_search(
    context: BuildContext, name: str, depth: int | None, turns: int | None, seconds: float | None, chosen: str | None
) -> Analyst:
    knowledge = context.game.knowledge
    heuristic = knowledge.heuristics.get(chosen or next(iter(knowledge.heuristics)))
    if heuristic is None:
        raise unknown(f"{context.game.name} evaluation function", chosen, knowledge.heuristics)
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
        context.game,
        context.label,
        heuristic.make(),
        to_value,
        depth,
        seconds,
        prune=name == "alphabeta",
        in_turns=turns is not None,
    )
    bot.large_lead = heuristic.large_lead
    return bot


@_player("minimax", _search_cost(3e-8, exponent=0.85))
def _minimax(context: BuildContext, *, depth: Depth = None, turns: Turns = None, eval: str | None = None) -> Player:
    return _heuristic_search(context, "minimax", depth, turns, None, eval)


@_player("alphabeta", _search_cost(3e-8, exponent=0.6))
def _alphabeta(
    context: BuildContext, *, depth: Depth = None, turns: Turns = None, time: Seconds = None, eval: str | None = None
) -> Player:
    return _heuristic_search(context, "alphabeta", depth, turns, time, eval)


def _mcts_cost(game: Game, options: Options) -> float:
    sims = int(options.get("sims", 0))
    if "path" in options:
        return 2e-5 * sims
    return 5e-8 * game.knowledge.game_length * game.knowledge.ply_cost * sims


@_player("mcts", _mcts_cost)
def _mcts(
    context: BuildContext,
    *,
    sims: Annotated[int | None, 1, MAX_SIMULATIONS] = None,
    time: Seconds = None,
    c: Annotated[float | None, 0.0, 100.0] = None,
    safe: Annotated[bool, False, True] = False,
    path: str | None = None,
) -> Player:
    game = context.game
    _check_limit("mcts", "sims", sims, time, example=1000 if path is None else 200)
    if path is None:
        guard = _heuristic_search(context, "alphabeta", None, 2, None, None) if safe else None
        return MctsPlayer(game, context.label, sims, time, 1.0 if c is None else c, guard)
    if safe:
        raise PlygroundError("mcts takes safe= or path=, not both: a network's search sees a game's end by itself")
    if c is not None:
        raise PlygroundError("mcts takes c= or path=, not both: with a checkpoint, its network chooses what to explore")
    whole_number("sims, with a checkpoint,", sims or 1, 1, MAX_GUIDED)
    checkpoint = read_checkpoint(path)
    network = checkpoint.network(game, context.user_network)
    bot = GumbelPlayer(game, context.label, policy_and_value_of(network), sims, time)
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


@_player("solver", _fixed_cost(0.05))
def _solver(context: BuildContext, *, time: Seconds = None, threads: Threads = 1) -> Player:
    return SolverPlayer(context.game, context.label, time, _best_solver(context.game), threads)


def _margin_scale(game: Game, checkpoint: Checkpoint) -> float:
    """What the network's values are the tanh of a lead over, or 0 if they are not."""
    scale = checkpoint.header["config"].get("margin_scale") if game.knowledge.final_margins else None
    return real_number("the checkpoint's margin_scale", scale or 0, 0, 1000)


@_player("dqn", _search_cost(5e-7, exponent=0.6))
def _dqn(
    context: BuildContext,
    *,
    depth: Depth = None,
    time: Seconds = None,
    solve: Annotated[int, 0, 64] = 0,
    level: Annotated[int | None, 1, LEVELS] = None,
    path: str | None = None,
) -> Player:
    game = context.game
    label = context.label
    _check_limit("dqn", "depth", depth, time, example=None)
    if level and (depth or time or solve):
        raise PlygroundError("dqn takes level= alone: a level plays with no search")
    checkpoint = read_checkpoint(shipped_path(game) if path is None else path)
    network = checkpoint.network(game, context.user_network)
    bot: Analyst
    if level and level < LEVELS:
        key = peek(checkpoint.path)["checksum"]
        if key not in _ladders:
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


def _engine_cost(game: Game, options: Options) -> float:
    if "nodes" in options:
        return float(1e-6 * options["nodes"] + 0.02)
    return float(options.get("clock", 20) / 20)


@_player("engine", _engine_cost)
def _engine(
    context: BuildContext,
    *,
    time: Seconds = None,
    clock: Seconds = None,
    nodes: Annotated[int | None, 1, 10**12] = None,
    threads: Threads = 1,
    path: str | None = None,
) -> Player:
    if [time, clock, nodes].count(None) < 2:
        raise PlygroundError("engine takes one of time=, clock= and nodes=")
    game = context.game
    checkpoint = read_checkpoint(shipped_path(game) if path is None else path)
    if not holds_pattern_network(checkpoint.header):
        raise PlygroundError(f"engine needs a pattern network, and {checkpoint.path} holds a torch one: use dqn:time=")
    network: Any = checkpoint.network(game)
    limits = Limits(time or math.inf, nodes or NO_LIMIT)
    scale = _margin_scale(game, checkpoint) if game.counts_discs else 0.0  # Only there is a solver's score a margin.
    return Engine(network, context.label, scale, _best_solver(game), limits, clock, threads)


@_player("human", _fixed_cost(0.05))
def _human(context: BuildContext) -> Player:
    from .human import HumanPlayer

    return HumanPlayer(context.game)


@_player("gtp", _fixed_cost(0.05), RUNS_PROGRAMS)
def _gtp(game: Game, label: str, command: str) -> Player:
    return GtpEngine(game, label, command)


@_player("nboard", _fixed_cost(0.05), RUNS_PROGRAMS)
def _nboard(game: Game, label: str, target: str) -> Player:
    return NBoardEngine(game, label, target)


@_player("py", _fixed_cost(0.0), RUNS_PROGRAMS)
def _python(game: Game, label: str, factory: str) -> Player:
    return PythonBot(game, label, factory)


@_player("kaggle", _fixed_cost(0.005), RUNS_PROGRAMS)  # Each game in progress runs the file for itself.
def _kaggle(game: Game, label: str, file: str) -> Player:
    return KaggleBot(game, label, file)


@functools.cache
def options_of(name: str) -> dict[str, tuple[Any, ...]]:
    """A player's options, each with its (lowest, highest) value if it is a number."""
    _, *options = inspect.signature(BUILDERS[name]).parameters.values()
    return {option.name: getattr(option.annotation, "__metadata__", ()) for option in options}
