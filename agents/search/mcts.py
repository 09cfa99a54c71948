"""Monte Carlo tree search: UCT with uniformly random playouts.

The player grows a tree a slice at a time, so that it can watch the clock, and reads its move and values from it.
"""

import math

import numpy as np

from ...core.clock import awake_time
from ...core.kernels.bits import below, draw, int64
from ...core.kernels.jit import inline, kernel
from ...core.kernels.lanes import scratch
from ...core.threads import check_time_cap
from ...games.game import Game
from ...games.position import Position, state_of
from ...games.state import (
    MAX_LEGAL,
    MAX_PLIES,
    STATE_WORDS,
    Legal,
    Rules,
    State,
    check_length,
    legal_actions,
    play,
    result_of,
    state_at,
)
from ..player import Analysis, Analyst, by_priority
from .values import plies_to_end

NODE = np.dtype(
    [
        ("mean", np.float32),  # of the results in [0, 1], for the side that made the move
        ("spread", np.float32),  # 1 / sqrt(visits)
        ("visits", np.uint32),
        ("half_points", np.uint32),
        ("action", np.uint32),
        ("link", np.uint32),  # its children, which lie side by side; 0 means none yet
    ]
)
_COUNT_BITS = 10
MAX_NODES = 1 << (32 - _COUNT_BITS)  # 100 MB; a full tree stops growing, and its leaves keep gathering playouts
_PATH = MAX_PLIES + 1

MAX_SIMULATIONS = 10**9
_SLICE_ON_BITBOARDS = 512  # simulations between looks at the clock
_SLICE_OF_DEFINED_GAMES = 32  # Their rules are slower.


@inline
def _children_of(link: int) -> tuple[int, int]:
    """The first child, and their number."""
    return link >> _COUNT_BITS, (link & (1 << _COUNT_BITS) - 1) + 1


@inline
def _expand(tree: np.ndarray, node: int, legal: Legal, size: int, seed: int) -> int:
    """Add the node's children at `size`, shuffled, and return the tree's new size."""
    tree[node].link = size << _COUNT_BITS | len(legal) - 1
    index = 0
    for action in legal:
        child = tree[size + index]
        swap = tree[size + below(draw(seed, -1 - index), index + 1)]
        child.visits = child.half_points = child.link = 0
        child.action = swap.action
        swap.action = action
        index += 1
    return size + index


@inline
def _select(tree: np.ndarray, node: int, exploration: float) -> int:
    first, count = _children_of(int64(tree[node].link))
    if tree[first + count - 1].visits == 0:
        while tree[first].visits:
            first += 1
        return first
    weight = np.float32(exploration) * math.sqrt(np.float32(2) * math.log(np.float32(tree[node].visits)))
    best = first
    best_bound = np.float32(-1)
    for child in range(first, first + count):
        bound = tree[np.uint32(child)].mean + weight * tree[np.uint32(child)].spread
        best = child if bound > best_bound else best
        best_bound = max(bound, best_bound)
    return best


@inline
def _playout(rules: Rules, state: State, room: np.ndarray, seed: int) -> int:
    """The result of random play, for the side to move."""
    plies = 0
    side = 1
    while True:
        legal = legal_actions(rules, state, scratch(np.int32, MAX_LEGAL))
        if len(legal) == 0:
            return side * result_of(rules, state)
        state, sign = play(rules, state, legal[below(draw(seed, plies), len(legal))], room)
        plies = plies + 1
        side = side * sign
        check_length(plies)


@inline
def _back_up(tree: np.ndarray, path: np.ndarray, signs: np.ndarray, depth: int, result: int) -> None:
    for ply in range(depth, -1, -1):
        node = tree[path[ply]]
        result = result * signs[ply]
        node.visits += 1
        node.half_points += 1 + result
        node.mean = np.float32(node.half_points) / np.float32(2 * int64(node.visits))
        node.spread = np.float32(1) / math.sqrt(np.float32(node.visits))


@kernel
def _simulate(
    rules: Rules, tree: np.ndarray, size: int, root: np.ndarray, count: int, exploration: float, seed: int
) -> int:
    """Run `count` more simulations, and return the tree's new size."""
    path = scratch(np.uint32, _PATH)
    signs = scratch(np.int8, _PATH)
    room = scratch(np.int64, STATE_WORDS)
    path[0] = 0
    signs[0] = -1
    for _ in range(count):
        state = state_at(rules, root, 0)
        stream = draw(seed, tree[0].visits)
        node = depth = 0
        while node == 0 or tree[node].visits:
            if tree[node].link == 0:
                legal = legal_actions(rules, state, scratch(np.int32, MAX_LEGAL))
                if len(legal) == 0 or size + len(legal) > len(tree):
                    break
                size = _expand(tree, node, legal, size, stream)
            node = _select(tree, node, exploration)
            depth = depth + 1
            check_length(depth)
            state, signs[depth] = play(rules, state, int64(tree[node].action), room)
            path[depth] = node
        _back_up(tree, path, signs, depth, _playout(rules, state, room, stream))
    return size


class MctsPlayer(Analyst):
    """Random playouts can miss a win or a loss that is one move away. A `guard` is a short search that sees those."""

    gains_from_threads = True

    def __init__(
        self,
        game: Game,
        name: str,
        simulations: int | None,
        seconds: float | None,
        c: float,
        guard: Analyst | None = None,
    ) -> None:
        super().__init__(game, name)
        self._guard = guard
        self._simulations = simulations or MAX_SIMULATIONS
        self._seconds = seconds
        self._c = c
        # No timed move pays for the compile.
        _simulate(game.rules, np.zeros(1, NODE), 1, state_of(game.start()), 0, c, 0)

    def act_with_seed(self, position: Position, seed: int) -> int:
        proven = self._proven(position, seed)
        if max(proven.values(), default=0) > 0:
            return max(proven, key=proven.__getitem__)
        return self._choice(self._children(self._grow(position, seed), 0), proven, seed)

    def _proven(self, position: Position, seed: int) -> dict[int, float]:
        """The guard's values for the actions that it sees win or lose."""
        values = self._guard.values_with_seed(position, seed) if self._guard else {}
        return {action: value for action, value in values.items() if plies_to_end(value)}

    def _choice(self, children: dict[int, np.void], proven: dict[int, float], seed: int) -> int:
        best = max(proven.get(action, 0) for action in children)
        return self._most_visited({a: node for a, node in children.items() if proven.get(a, 0) == best}, seed)

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        """A value is the mean result of the playouts, from -1 to 1; a move that was never tried has 0."""
        started = awake_time()
        tree = self._grow(position, seed)
        children = self._children(tree, 0)
        values = {a: 2 * float(node["mean"]) - 1 if node["visits"] else 0.0 for a, node in sorted(children.items())}
        proven = self._proven(position, seed)
        values |= {action: math.copysign(1, value) for action, value in proven.items()}
        line: list[int] = []
        while children:
            line.append(self._choice(children, {} if line else proven, seed))
            children = self._children(tree, children[line[-1]])
        nodes = int(tree[0]["visits"])
        return Analysis(line[0], values[line[0]], values, len(line), nodes, False, tuple(line), awake_time() - started)

    def _grow(self, position: Position, seed: int) -> np.ndarray:
        deadline = math.inf if self._seconds is None else awake_time() + self._seconds
        tree = np.empty(min(MAX_NODES, 1 + self._simulations * self.game.most_legal), NODE)
        tree[0] = 0
        size = 1
        at_once = _SLICE_ON_BITBOARDS if self.game.definition is None else _SLICE_OF_DEFINED_GAMES
        for done in range(0, self._simulations, at_once):
            count = min(at_once, self._simulations - done)
            size = _simulate(self.game.rules, tree, size, state_of(position), count, self._c, seed)
            check_time_cap()
            if awake_time() >= deadline:
                break
        return tree

    @staticmethod
    def _children(tree: np.ndarray, node: "int | np.void") -> dict[int, np.void]:
        first, count = _children_of(int((tree[node] if isinstance(node, int) else node)["link"]))
        if not first:
            return {}
        return {int(child["action"]): child for child in tree[first : first + count]}

    @staticmethod
    def _most_visited(children: dict[int, np.void], seed: int) -> int:
        return max(by_priority(list(children), seed), key=lambda action: int(children[action]["visits"]))
