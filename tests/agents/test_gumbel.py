"""Gumbel search, with mctx as the referee, and as the player `mcts:path=`."""

import functools
import zlib

import jax
import mctx
import numpy as np
import pytest
from helpers import LAST_CELL_WINS, MUST_PASS, late_position, random_game, random_position, states_of

import plyground
from plyground import load_player, make_game
from plyground.agents.search.forest import Forest

pytestmark = pytest.mark.slow

WIDTH = 66  # More than any game here has, so that one compiled referee serves all, and a move is always illegal.
ROOTS = 12


def opinion(state, count):
    """A network's stand-in: logits and a value that follow from the state alone."""
    generator = np.random.default_rng(zlib.crc32(state.tobytes()))
    return generator.normal(0, 1.5, count).astype(np.float32), np.float32(generator.uniform(-0.9, 0.9))


def guide_for(game):
    return lambda states: tuple(map(np.array, zip(*(opinion(s, game.num_actions) for s in states), strict=True)))


def result(position):
    return 0.0 if position.winner is None else 1.0 if position.winner == position.to_move else -1.0


class Referee:
    """mctx sees a position as its index in `known`. A finished game stays as it is."""

    def __init__(self):
        self.known = []

    def view(self, positions):
        logits, values = np.full((len(positions), WIDTH), -1e30, np.float32), np.empty(len(positions), np.float32)
        for row, (position, state) in enumerate(zip(positions, states_of(positions), strict=True)):
            given, value = opinion(state, position.game.num_actions)
            legal = position.legal_actions() or [0]
            logits[row, legal], values[row] = given[legal], result(position) if position.is_over else value
        self.known += positions
        return logits, values, np.arange(len(self.known) - len(positions), len(self.known), dtype=np.int32)

    def step(self, actions, indices):
        before = [self.known[index] for index in np.asarray(indices)]
        after = [p if p.is_over else p.play(int(a)) for p, a in zip(before, np.asarray(actions), strict=True)]
        signs = [1 if old.to_move == new.to_move else -1 for old, new in zip(before, after, strict=True)]
        return *self.view(after), np.array(signs, np.float32)

    @functools.partial(jax.jit, static_argnums=(0, 1, 2))
    def search(self, sims, considered, key, logits, values, indices):
        def recurrent(_, __, actions, indices):
            shapes = [jax.ShapeDtypeStruct(one.shape, one.dtype) for one in (logits, values, indices, values)]
            new_logits, new_values, new_indices, signs = jax.pure_callback(self.step, tuple(shapes), actions, indices)
            return mctx.RecurrentFnOutput(
                reward=0 * signs, discount=signs, prior_logits=new_logits, value=new_values
            ), new_indices

        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=indices)
        rescale = functools.partial(mctx.qtransform_completed_by_mix_value, epsilon=0.1)
        return mctx.gumbel_muzero_policy(
            (), key, root, recurrent, sims, logits < -1e29, qtransform=rescale, max_num_considered_actions=considered
        )


@pytest.mark.parametrize(("sims", "considered"), [(16, 8), (75, 16)])
def test_the_search_agrees_with_mctx(sims, considered):
    referee = Referee()
    for game in map(make_game, ["connect4", "othello", "kalah"]):
        positions = [random_position(game, seed) for seed in range(6)]
        positions += [random_game(game, seed)[-2 - seed] for seed in range(5)]
        positions += [game.parse(MUST_PASS[:-3]) if game.name == "othello" else game.start()]
        theirs = referee.search(sims, considered, jax.random.key(sims), *referee.view(positions))
        gumbel, noise = np.array(theirs.search_tree.extra_data.root_gumbel), np.zeros((ROOTS, game.most_legal))
        for row, position in enumerate(positions):
            noise[row, : len(position.legal_actions())] = gumbel[row, position.legal_actions()]
        ours, summary = (
            Forest(game, states_of(positions), guide_for(game), noise).search(sims, considered),
            theirs.search_tree.summary(),
        )
        assert ours.chosen.tolist() == theirs.action.tolist()
        for row, position in enumerate(positions):
            legal = np.array(position.legal_actions())
            tried = np.array(summary.visit_counts)[row, legal] > 0
            assert ours.policies[row, : len(legal)] == pytest.approx(
                np.array(theirs.action_weights)[row, legal], abs=1e-3
            )
            assert ours.values[row, : len(legal)][tried] == pytest.approx(
                np.array(summary.qvalues)[row, legal][tried], abs=1e-5
            )


def exact(position):
    if position.is_over:
        return result(position)
    return max(worth(position, action) for action in position.legal_actions())


def worth(position, action):
    after = position.play(action)
    return exact(after) * (1 if after.to_move == position.to_move else -1)


def test_a_long_search_finds_the_true_result_through_passes():
    game, passes = make_game("othello"), 0
    positions = [late_position(game, seed, 3) for seed in range(40)]
    found = Forest(game, states_of(positions), guide_for(game), np.zeros((40, game.most_legal))).search(400)
    for position, action, values, place in zip(positions, found.chosen, found.values, found.places, strict=True):
        assert worth(position, action) == exact(position) == pytest.approx(values[place], abs=0.15)
        passes += any(position.play(one).legal_actions() == [64] for one in position.legal_actions())
    assert passes >= 5


def test_a_dqn_checkpoint_guides_the_search(trained):
    game, spec = make_game("connect4"), f"mcts:sims=100,path={trained.run}"
    view = load_player(spec, game, seed=0).analyze(game.parse("4455"))
    assert game.action_name(view.action) in "36" and view.value > 0.5 and view.nodes == 100
    assert view.line[0] == view.action and view.action_values.keys() == set(range(7))
    assert load_player(spec, game).analyze(game.parse(LAST_CELL_WINS[:-1])).value == 1
    assert plyground.match(game, spec, trained.run, games=40).score > 0.6


def test_the_search_takes_a_time_and_refuses_what_does_not_apply(trained, refused):
    game = make_game("connect4")
    view = load_player(f"mcts:time=0.2,path={trained.run}", game).analyze(game.parse("11223"))
    assert game.action_name(view.action) == "4" and view.nodes >= 16
    for options, message in [("", "needs sims="), ("sims=9,c=2,", "c= or path="), ("sims=999999,", "100,000")]:
        assert message in refused("analyze", "connect4", "--player", f"mcts:{options}path={trained.run}")
    assert "connect4" in refused("analyze", "othello", "--player", f"mcts:sims=9,path={trained.run}")
