"""The environments beside their peers: one core, random legal moves in self-play, and only the time inside `step`."""

import time
from functools import partial

import gymnasium
import numpy as np
from common import OPENSPIEL_NAMES, main, use_one_core

IDS = {"connect4": "plyground:plyground/Connect4-v1", "othello": "plyground:plyground/Othello-v1"}
generator = np.random.default_rng(0)


class Clock:
    def __init__(self):
        self.seconds = self.steps = 0

    def time(self, step, *arguments, boards=1):
        started = time.perf_counter()
        result = step(*arguments)
        self.seconds += time.perf_counter() - started
        self.steps += boards
        return result

    def nanoseconds(self):
        return 1e9 * self.seconds / self.steps


def legal_actions(masks):
    return (generator.integers(1, 128, masks.shape, np.int8) * masks).argmax(axis=-1)


def our_vector(name, boards, steps):
    envs = gymnasium.make_vec(IDS[name], boards, opponent=None)
    masks = envs.reset(seed=0)[1]["action_mask"]
    masks = envs.step(legal_actions(masks))[4]["action_mask"]  # It compiles.
    clock = Clock()
    for _ in range(steps):
        masks = clock.time(envs.step, legal_actions(masks), boards=boards)[4]["action_mask"]
    return clock.nanoseconds()


def pgx_vector(name, boards):
    """Returns the measure. Pgx does not reset by itself, so it ends once half the boards have finished."""
    import jax
    import pgx

    env = pgx.make(OPENSPIEL_NAMES[name])
    step = jax.jit(jax.vmap(env.step))
    start = jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), boards))

    def measure():
        state = start
        clock = Clock()
        while np.mean(state.terminated) < 0.5:
            actions = jax.device_put(legal_actions(np.asarray(state.legal_action_mask)).astype(np.int32))
            state = clock.time(lambda *inputs: jax.block_until_ready(step(*inputs)), state, actions, boards=boards)
        return clock.nanoseconds()

    measure()  # to compile
    return measure


def our_single(name):
    env = gymnasium.make(IDS[name], opponent=None)
    clock = Clock()
    env.step(legal_actions(env.reset()[1]["action_mask"]))
    while clock.steps < 5000:
        info = env.reset()[1]
        ended = False
        while not ended:
            _, _, ended, _, info = clock.time(env.step, int(legal_actions(info["action_mask"])))
    return clock.nanoseconds()


def openspiel_single(name):
    from open_spiel.python import rl_environment

    env = rl_environment.Environment(OPENSPIEL_NAMES[name])
    clock = Clock()
    while clock.steps < 5000:
        step = env.reset()
        while not step.last():
            legal = step.observations["legal_actions"][step.observations["current_player"]]
            step = clock.time(env.step, [legal[generator.integers(len(legal))]])
    return clock.nanoseconds()


def pettingzoo_single():
    from pettingzoo.classic.connect_four import connect_four

    env = connect_four.env()
    clock = Clock()
    while clock.steps < 2000:
        env.reset()
        while not (last := env.last())[2]:
            clock.time(env.step, int(legal_actions(last[0]["action_mask"])))
    return clock.nanoseconds()


def in_turns(*measures):
    """The median of each, over five turns, so that a change in the machine's speed meets them all."""
    return np.median([[measure() for measure in measures] for _ in range(5)], axis=0)


def report(title, *measures):
    ours, theirs = in_turns(*measures)
    print(f"{title}: {ours:,.0f} ns a step against {theirs:,.0f}, {theirs / ours:.1f} times as fast")


def peers():
    use_one_core()
    for name in OPENSPIEL_NAMES:
        report(f"{name}, 1,024 boards, Pgx", partial(our_vector, name, 1024, 300), pgx_vector(name, 1024))
        report(f"{name}, single, OpenSpiel", partial(our_single, name), partial(openspiel_single, name))
    report("connect4, single, PettingZoo", partial(our_single, "connect4"), pettingzoo_single)


main(peers)
