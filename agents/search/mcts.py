"""Monte Carlo tree search: UCT with uniformly random playouts."""

import math

import numpy as np

from ...core.bits import below, draw, int64, lowest, popcount, random_square, without_lowest
from ...core.jit import inline, kernel
from ...core.lanes import scratch
from ...games.rules import ONGOING, Rules, check_length, play, status

NODE = np.dtype(
    [
        ("mean", np.float32),  # of the results in [0, 1], for the side that made the move
        ("spread", np.float32),  # 1 / sqrt(visits)
        ("visits", np.uint32),
        ("half_points", np.uint32),
        ("link", np.uint32),  # its first child and its action; the children lie side by side, and 0 means none yet
    ]
)


_ACTION_BITS = 7


@inline
def first_child(link: int) -> int:
    return link >> _ACTION_BITS


@inline
def action_of(link: int) -> int:
    return link & ((1 << _ACTION_BITS) - 1)


@inline
def _expand(tree: np.ndarray, node: int, legal: int, size: int, seed: int) -> int:
    """Add the node's children at `size`, shuffled, and return the tree's new size."""
    tree[node].link |= size << _ACTION_BITS
    count = max(1, popcount(legal))
    for index in range(count):
        child, swap = tree[size + index], tree[size + below(draw(seed, -1 - index), index + 1)]
        child.visits = child.half_points = 0
        child.link = swap.link
        swap.link = lowest(legal)
        legal = without_lowest(legal)
    return size + count


@inline
def _select(tree: np.ndarray, node: int, count: int, exploration: float) -> int:
    first = first_child(int64(tree[node].link))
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
    legal, result = status(rules, own, other)
    while result == ONGOING:
        own, other = play(rules, own, other, random_square(legal, draw(seed, plies)))
        legal, result = status(rules, own, other)
        plies += 1
        check_length(plies)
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
def simulate(
    rules: Rules, tree: np.ndarray, size: int, root: tuple[int, int], count: int, exploration: float, seed: int
) -> int:
    """Run `count` more simulations, and return the tree's new size."""
    path = scratch(np.uint32, 256)
    path[0] = 0
    for _ in range(count):
        stream = draw(seed, tree[0].visits)
        own, other = root
        node = depth = 0
        while node == 0 or tree[node].visits:
            legal, result = status(rules, own, other)
            children = max(1, popcount(legal))
            is_leaf = first_child(int64(tree[node].link)) == 0
            if result != ONGOING or (is_leaf and size + children > len(tree)):
                break
            if is_leaf:
                size = _expand(tree, node, legal, size, stream)
            node = _select(tree, node, children, exploration)
            own, other = play(rules, own, other, action_of(int64(tree[node].link)))
            depth += 1
            check_length(depth)
            path[depth] = node
        _back_up(tree, path, depth, _playout(rules, own, other, stream))
    return size
