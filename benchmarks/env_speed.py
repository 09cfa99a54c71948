"""The environments beside their peers: one core, random legal moves in self-play, and only the time inside `step`."""

import time

import gymnasium
import numpy as np
from common import OPENSPIEL_NAMES, main, use_one_core

from plyground.games.registry import GAMES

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


def our_vector(name, boards, steps, **options):
    envs = gymnasium.make_vec(f"plyground/{GAMES[name]}-v0", boards, **{"opponent": None, **options})
    masks, clock = envs.step(legal_actions(envs.reset(seed=0)[1]["action_mask"]))[4]["action_mask"], Clock()
    for _ in range(steps):
        masks = clock.time(envs.step, legal_actions(masks), boards=boards)[4]["action_mask"]
    return clock.nanoseconds()


def pgx_vector(name, boards, games):
    """Pgx does not reset by itself, so the boards are started again, off the clock, once half have finished."""
    import jax
    import pgx

    env, clock = pgx.make(OPENSPIEL_NAMES[name]), Clock()
    step, start = jax.jit(jax.vmap(env.step)), jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), boards))
    for game in range(games + 1):
        state, clock = start, Clock() if game == 1 else clock  # The first game compiles.
        while np.mean(state.terminated) < 0.5:
            actions = jax.device_put(legal_actions(np.asarray(state.legal_action_mask)).astype(np.int32))
            state = clock.time(lambda *inputs: jax.block_until_ready(step(*inputs)), state, actions, boards=boards)
    return clock.nanoseconds()


def our_single(name):
    env, clock = gymnasium.make(f"plyground/{GAMES[name]}-v0", opponent=None), Clock()
    env.step(legal_actions(env.reset()[1]["action_mask"]))
    while clock.steps < 20_000:
        info, ended = env.reset()[1], False
        while not ended:
            _, _, ended, _, info = clock.time(env.step, int(legal_actions(info["action_mask"])))
    return clock.nanoseconds()


def openspiel_single(name):
    from open_spiel.python import rl_environment

    env, clock = rl_environment.Environment(OPENSPIEL_NAMES[name]), Clock()
    while clock.steps < 20_000:
        step = env.reset()
        while not step.last():
            legal = step.observations["legal_actions"][step.observations["current_player"]]
            step = clock.time(env.step, [legal[generator.integers(len(legal))]])
    return clock.nanoseconds()


def pettingzoo_single():
    from pettingzoo.classic.connect_four import connect_four

    env, clock = connect_four.env(), Clock()
    while clock.steps < 10_000:
        env.reset()
        while not (last := env.last())[2]:
            clock.time(env.step, int(legal_actions(last[0]["action_mask"])))
    return clock.nanoseconds()


def report(title, ours, theirs):
    print(f"{title}: {ours:,.0f} ns a step against {theirs:,.0f}, {theirs / ours:.1f} times as fast")


def threads():
    one, two = (our_vector("othello", 256, 40, opponent="alphabeta:depth=4", threads=count) for count in (1, 2))
    print(f"othello against alphabeta:depth=4: two threads are {one / two:.2f} times as fast as one")


def peers():
    use_one_core()
    for name in OPENSPIEL_NAMES:
        report(f"{name}, 1,024 boards, Pgx", our_vector(name, 1024, 1000), pgx_vector(name, 1024, 6))
        print(
            f"{name}, ns a board:", ", ".join(f"{our_vector(name, n, 130):.0f} at {n:,}" for n in (1024, 8192, 65536))
        )
        report(f"{name}, single, OpenSpiel", our_single(name), openspiel_single(name))
    report("connect4, single, PettingZoo", our_single("connect4"), pettingzoo_single())


main(threads, peers)
