"""Gumbel search: trees that a network guides. Each simulation takes every tree to one leaf, so leaves come in batches.

At a root, sequential halving shares the simulations among a few sampled actions. Below it, visits follow the policy
that the search has improved so far. A value is always for the side to move at its node.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import float32, int64
from ...core.kernels.jit import inline, kernel, subroutine
from ...core.kernels.lanes import scratch
from ...games.state import MAX_LEGAL, STATE_WORDS, Rules, State, legal_actions, play, put_state, result_of, state_at

NODE = np.dtype(
    [
        ("first", np.int32),  # of its edges, which lie side by side
        ("count", np.int32),  # of its edges; 0 once the game is over
        ("parent", np.int32),
        ("edge", np.int32),  # the one that leads here
        ("visits", np.int32),
        ("result", np.int32),
        ("sign", np.float32),  # what turns its value into its parent's
        ("guess", np.float32),  # the network's value
        ("mean", np.float32),
    ]
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),  # 0 until it is visited
        ("visits", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("value", np.float32),
    ]
)
# Values from 0 to 1 count as logits of _SHARPNESS * (_FIRST_VISITS + the most visits).
_SHARPNESS = 0.1
_FIRST_VISITS = 50


class Trees(NamedTuple):
    """All the trees share the nodes and the edges. Tree i has its root at node i."""

    nodes: np.ndarray
    states: np.ndarray  # one for each node
    edges: np.ndarray
    used: np.ndarray  # how many nodes, and how many edges
    noise: np.ndarray  # (trees, most legal): Gumbel noise for each edge of a root
    turns: np.ndarray  # (trees, most legal): the visits that this halving has given to each
    least_spread: float  # Values that differ by less are not stretched to run from 0 to 1.


@inline
def _add_node(rules: Rules, trees: Trees, state: State, parent: int, edge: int, sign: int) -> int:
    index = trees.used[0]
    first = trees.used[1]
    count = 0
    put_state(rules, trees.states, index, state)
    for action in legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)):
        new = trees.edges[first + count]
        new.action = action
        new.child = 0
        new.visits = 0
        count = count + 1
    node = trees.nodes[index]
    node.first = first
    node.count = count
    node.parent = parent
    node.edge = edge
    node.sign = sign
    node.visits = 0
    node.mean = 0
    node.result = 0 if count else result_of(rules, state)
    trees.used[0] = index + 1
    trees.used[1] = first + count
    return int64(index)


@subroutine
def _improve(nodes: np.ndarray, edges: np.ndarray, index: int, least_spread: float, logits: np.ndarray) -> float:
    """Write the logits of the node's improved policy. Returns the value that stands in for an unvisited action's."""
    node = nodes[index]
    seen = float32(0)
    weighted = float32(0)
    most = 0
    low = float32(np.inf)
    high = float32(-np.inf)
    for place in range(node.count):
        edge = edges[node.first + place]
        if edge.visits:
            seen = seen + edge.prior
            weighted = weighted + edge.prior * edge.value
            most = max(most, edge.visits)
            low = min(low, edge.value)
            high = max(high, edge.value)
    mixed = float32((node.guess + (node.visits - 1) * weighted / seen) / node.visits) if most else node.guess
    low = min(low, mixed)
    high = max(high, mixed)
    scale = float32(_SHARPNESS * (_FIRST_VISITS + most) / max(high - low, least_spread))
    for place in range(node.count):
        edge = edges[node.first + place]
        logits[place] = edge.logit + scale * ((edge.value if edge.visits else mixed) - low)
    return mixed


@subroutine
def _softmax(logits: np.ndarray, count: int) -> None:
    top = logits[0]
    total = float32(0)
    for place in range(count):
        top = max(top, logits[place])
    for place in range(count):
        logits[place] = math.exp(max(logits[place] - top, float32(-60)))
        total += logits[place]
    for place in range(count):
        logits[place] /= total


@inline
def _best_of_turn(trees: Trees, tree: int, logits: np.ndarray, turn: int) -> int:
    """The best place at a root, among those that have had this many visits."""
    best = 0
    best_score = float32(-np.inf)
    for place in range(trees.nodes[tree].count):
        score = logits[place] + trees.noise[tree, place]
        if trees.turns[tree, place] == turn and score > best_score:
            best = place
            best_score = score
    return best


@inline
def _most_neglected(trees: Trees, index: int, logits: np.ndarray) -> int:
    """Below a root: the place whose share of the visits is furthest under its improved probability."""
    node = trees.nodes[index]
    best = 0
    best_score = float32(-np.inf)
    _improve(trees.nodes, trees.edges, index, trees.least_spread, logits)
    _softmax(logits, node.count)
    for place in range(node.count):
        score = logits[place] - float32(trees.edges[node.first + place].visits) / float32(node.visits)
        if score > best_score:
            best = place
            best_score = score
    return best


@kernel
def plant(rules: Rules, trees: Trees, roots: np.ndarray) -> None:
    for tree in range(len(roots)):
        _add_node(rules, trees, state_at(rules, roots, tree), -1, -1, 1)


@kernel
def descend(rules: Rules, trees: Trees, schedule: np.ndarray, leaves: np.ndarray) -> None:
    """Walk each tree to a new node or a finished game. `schedule` gives the turn, by a root's number of actions."""
    nodes = trees.nodes
    edges = trees.edges
    logits = scratch(np.float32, MAX_LEGAL)
    for tree in range(len(leaves)):
        _improve(nodes, edges, tree, trees.least_spread, logits)
        place = _best_of_turn(trees, tree, logits, schedule[min(nodes[tree].count, len(schedule) - 1)])
        trees.turns[tree, place] += 1
        node = tree
        edge = nodes[tree].first + place
        while edges[edge].child and nodes[edges[edge].child].count:
            node = int64(edges[edge].child)
            edge = nodes[node].first + _most_neglected(trees, node, logits)
        if not edges[edge].child:
            state = state_at(rules, trees.states, node)
            room = scratch(np.int64, STATE_WORDS)
            after, sign = play(rules, state, int64(edges[edge].action), room)
            edges[edge].child = _add_node(rules, trees, after, node, edge, sign)
        leaves[tree] = edges[edge].child


@kernel
def back_up(trees: Trees, leaves: np.ndarray, logits: np.ndarray, values: np.ndarray, is_all_valued: bool) -> None:
    """Take in the network's view of the leaves. A finished game is worth its result, unless `is_all_valued`."""
    nodes = trees.nodes
    edges = trees.edges
    priors = scratch(np.float32, MAX_LEGAL)
    for tree in range(len(leaves)):
        node = nodes[leaves[tree]]
        value = node.guess = values[tree] if node.count or is_all_valued else float32(node.result)
        for place in range(node.count):
            edge = edges[node.first + place]
            priors[place] = edge.logit = max(logits[tree, edge.action], float32(-1e4))
        _softmax(priors, node.count)
        for place in range(node.count):
            edges[node.first + place].prior = priors[place]
        while True:
            node.visits += 1
            node.mean += (value - node.mean) / float32(node.visits)
            if node.parent < 0:
                break
            edges[node.edge].visits += 1
            edges[node.edge].value = node.sign * node.mean
            value = value * node.sign
            node = nodes[node.parent]


@kernel
def conclude(trees: Trees, places: np.ndarray, actions: np.ndarray, policies: np.ndarray, values: np.ndarray) -> None:
    """For each root: the place that the halving has left, and each place's action, improved probability and value."""
    for tree in range(len(places)):
        root = trees.nodes[tree]
        most = 0
        mixed = _improve(trees.nodes, trees.edges, tree, trees.least_spread, policies[tree])
        for place in range(root.count):
            edge = trees.edges[root.first + place]
            most = max(most, trees.turns[tree, place])
            actions[tree, place] = edge.action
            values[tree, place] = edge.value if edge.visits else mixed
        places[tree] = _best_of_turn(trees, tree, policies[tree], most)
        _softmax(policies[tree], root.count)
