"""Turning and mirroring batches of states, in the ways that leave a game's rules unchanged."""

import functools

import numpy as np

from ..core.kernels.jit import kernel
from ..core.kernels.lanes import scratch
from .game import Game
from .kernels import play_all
from .state import MAX_LEGAL, STATE_WORDS, Rules, key_of, legal_actions, play, state_at


@functools.cache
def cell_images(game: Game) -> np.ndarray:
    """(symmetries, cells): where each takes each cell. Cells count row by row from the top left."""
    squares = np.array([list(map(symmetry, game.squares.ravel().tolist())) for symmetry in game.symmetries])
    return np.asarray(squares // game.stride * game.columns + squares % game.stride)


def usual_images(game: Game, actions: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Each action as its squares or its column would be turned. A defined game's may map in another way."""
    cells = cell_images(game)
    count = game.squares.size
    if game.action_kind == "names":
        return actions.astype(np.int64)
    images = cells[which, actions % count]
    if game.action_kind == "moves":
        images = cells[which, actions // count % count] * count + images
    elif game.action_kind == "columns":
        images = images % game.columns
    return np.where(actions == game.pass_action, actions, images)


@kernel
def _match_actions(rules: Rules, states: np.ndarray, wanted: np.ndarray, actions: np.ndarray) -> None:
    """Where an action does not lead to the wanted state, put one that does in its place."""
    for i in range(len(states)):
        state = state_at(rules, states, i)
        key = key_of(rules, state_at(rules, wanted, i))
        room = scratch(np.int64, STATE_WORDS)
        legal = legal_actions(rules, state, scratch(np.int32, MAX_LEGAL))
        if actions[i] not in legal or key_of(rules, play(rules, state, actions[i], room)[0]) != key:
            for action in legal:
                if key_of(rules, play(rules, state, action, room)[0]) == key:
                    actions[i] = action


def turned_states(game: Game, states: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Each state under the symmetry whose number is in `which`."""
    return game.encoding.turned(states, cell_images(game), which)


def turned(game: Game, states: np.ndarray, actions: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each state and its legal action, under the symmetry whose number is in `which`."""
    images = turned_states(game, states, which)
    moved = usual_images(game, actions, which)
    if game.is_users or game.action_kind == "names":
        after = states.copy()
        play_all(game.rules, after, actions.astype(np.int64), *np.empty((2, len(states)), np.int64))
        _match_actions(game.rules, images, turned_states(game, after, which), moved)
    return images, moved


def state_symmetries(game: Game) -> int:
    """How many symmetries may turn a state. A memory may hold squares, and only the rules know how those turn."""
    return 1 if game.definition and game.definition.shape.memory else len(game.symmetries)
