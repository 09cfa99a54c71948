"""Monte Carlo tree search: UCT with uniformly random playouts."""

import math
import time

import numpy as np

from ..games.bits import below, draw, int64, lowest, popcount, random_square, without_lowest
from ..games.game import Game
from ..games.jit import inline, kernel
from ..games.lanes import scratch
from ..games.position import Position, bitboards
from ..games.rules import ONGOING, Rules, play, status
from .player import Analysis, Bot, by_priority
from .watch import check_time_cap

MAX_SIMULATIONS = 10**9
MAX_NODES = 1 << 22  # 84 MB; a full tree stops growing, and its leaves keep gathering playouts
_SLICE = 512  # simulations between looks at the clock

_NODE = np.dtype(
    [
        ("mean", np.float32),  # of the results in [0, 1], for the side that made the move
        ("spread", np.float32),  # 1 / sqrt(visits)
        ("visits", np.uint32),
        ("half_points", np.uint32),
        ("link", np.uint32),  # first child << 7 | action; the children lie side by side, and 0 means none yet
    ]
)


@inline
def _expand(tree: np.ndarray, node: int, moves: int, size: int, seed: int) -> int:
    """Add the node's children at `size`, shuffled, and return the tree's new size."""
    tree[node].link |= size << 7
    count = max(1, popcount(moves))
    for index in range(count):
        child, swap = tree[size + index], tree[size + below(draw(seed, -1 - index), index + 1)]
        child.visits = child.half_points = 0
        child.link = swap.link
        swap.link = lowest(moves)
        moves = without_lowest(moves)
    return size + count


@inline
def _select(tree: np.ndarray, node: int, count: int, exploration: float) -> int:
    first = int64(tree[node].link >> 7)
    if tree[first + count - 1].visits == 0:
        while tree[first].visits:
            first += 1
        return first
    weight = np.float32(exploration) * math.sqrt(np.float32(2) * math.log(np.float32(tree[node].visits)))
    best, best_bound = first, np.float32(-1)
    for child in range(first, first + count):
        bound = tree[np.uint32(child)].mean + weight * tree[np.uint32(child)].spread
        best, best_bound = child if bound > best_bound else best, max(bound, best_bound)
    return best


@inline
def _playout(rules: Rules, own: int, other: int, seed: int) -> int:
    """The result of random play, for the side to move."""
    plies = 0
    moves, result = status(rules, own, other)
    while result == ONGOING:
        own, other = play(rules, own, other, random_square(moves, draw(seed, plies)))
        moves, result = status(rules, own, other)
        plies += 1
    return -result if plies & 1 else result


@inline
def _back_up(tree: np.ndarray, path: np.ndarray, depth: int, result: int) -> None:
    for ply in range(depth, -1, -1):
        node = tree[path[ply]]
        node.visits += 1
        node.half_points += 1 - result
        node.mean = np.float32(node.half_points) / np.float32(2 * int64(node.visits))
        node.spread = np.float32(1) / math.sqrt(np.float32(node.visits))
        result = -result


@kernel
def _simulate(
    rules: Rules, tree: np.ndarray, size: int, root: tuple[int, int], count: int, exploration: float, seed: int
) -> int:
    """Run `count` more simulations, and return the tree's new size."""
    path = scratch(np.uint32, 130)
    path[0] = 0
    for _ in range(count):
        stream = draw(seed, tree[0].visits)
        own, other = root
        node = depth = 0
        while node == 0 or tree[node].visits:
            moves, result = status(rules, own, other)
            children = max(1, popcount(moves))
            is_leaf = tree[node].link >> 7 == 0
            if result != ONGOING or (is_leaf and size + children > len(tree)):
                break
            if is_leaf:
                size = _expand(tree, node, moves, size, stream)
            node = _select(tree, node, children, exploration)
            own, other = play(rules, own, other, int64(tree[node].link & 127))
            depth += 1
            path[depth] = node
        _back_up(tree, path, depth, _playout(rules, own, other, stream))
    return size


class MctsPlayer(Bot):
    thread_safe = True

    def __init__(self, game: Game, name: str, simulations: int | None, seconds: float | None, c: float) -> None:
        super().__init__(game, name)
        self._simulations, self._seconds, self._c = simulations or MAX_SIMULATIONS, seconds, c
        _simulate(game.rules, np.zeros(1, _NODE), 1, game.start_board, 0, c, 0)  # No timed move pays for the compile.

    def pick(self, position: Position, seed: int) -> int:
        return self._most_visited(self._children(self._grow(position, seed), 0, position), seed)

    def analyze(self, position: Position) -> Analysis:
        """A value is the mean result of the playouts, from -1 to 1; a move that was never tried has 0."""
        seed, started = self._begin(position), time.perf_counter()
        tree = self._grow(position, seed)
        children = self._children(tree, 0, position)
        values = {a: 2 * float(node["mean"]) - 1 if node["visits"] else 0.0 for a, node in sorted(children.items())}
        line = []
        while children:
            line.append(self._most_visited(children, seed))
            position = position.play(line[-1])
            children = self._children(tree, children[line[-1]], position)
        nodes = int(tree[0]["visits"])
        return Analysis(
            line[0], values[line[0]], values, len(line), nodes, False, tuple(line), time.perf_counter() - started
        )

    def _grow(self, position: Position, seed: int) -> np.ndarray:
        deadline = math.inf if self._seconds is None else time.perf_counter() + self._seconds
        tree = np.empty(min(MAX_NODES, 1 + self._simulations * self.game.num_actions), _NODE)
        tree[0], size = 0, 1
        for done in range(0, self._simulations, _SLICE):
            count = min(_SLICE, self._simulations - done)
            size = _simulate(self.game.rules, tree, size, bitboards(position), count, self._c, seed)
            check_time_cap()
            if time.perf_counter() >= deadline:
                break
        return tree

    @staticmethod
    def _children(tree: np.ndarray, node: "int | np.void", position: Position) -> dict[int, np.void]:
        first = int((tree[node] if isinstance(node, int) else node)["link"]) >> 7
        nodes = tree[first : first + (len(position.legal_actions()) if first else 0)]
        return {int(child["link"]) & 127: child for child in nodes}

    @staticmethod
    def _most_visited(children: dict[int, np.void], seed: int) -> int:
        return max(by_priority(list(children), seed), key=lambda action: int(children[action]["visits"]))
