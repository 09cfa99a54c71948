"""AlphaZero: its strength after two minutes, the speed of its search, a cluster, and long runs beside the DQN."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
import pyspiel
import torch
from common import OPENSPIEL_NAMES, command, local_cluster, main, scored, seconds_for
from open_spiel.python.algorithms import mcts

import plyground
from plyground.agents.networks.kinds import KINDS
from plyground.agents.networks.torch.network import TorchNetwork
from plyground.games.position import state_of
from plyground.training.alphazero import Share
from plyground.training.boards import Boards
from plyground.training.request import resolve

ALPHAZERO = ("--algorithm", "alphazero")


def two_minutes(game):
    for seed in (1, 2, 3):
        with tempfile.TemporaryDirectory() as folder:
            run, _, megabytes = command("train", game, *ALPHAZERO, "--seed", seed, "--out", folder)
            print(f"{game}, seed {seed}: {run['steps'] / run['seconds']:,.0f} plies/s, {megabytes:.0f} MB")
            for name, spec, games in (("the policy", folder, 1000), ("mcts", f"mcts:sims=200,path={folder}", 400)):
                print(f"  {name}", scored(plyground.match(game, spec, "alphabeta:depth=4", games, jobs=2)))


def connect4():
    two_minutes("connect4")


def othello():
    two_minutes("othello")


class PeerEvaluator(mcts.Evaluator):
    """Our module for OpenSpiel's search, with a cache as its own AlphaZero has. Making the planes is timed apart."""

    def __init__(self, network):
        self.network, self.cache, self.converting = network, {}, 0.0

    def heads(self, state):
        if (key := tuple(state.history())) not in self.cache:
            started = time.perf_counter()
            position = functools.reduce(plyground.Position.play, key, self.network.game.start())
            planes = torch.from_numpy(self.network.planes(state_of(position)))
            self.converting += time.perf_counter() - started
            with torch.inference_mode():
                policy, value = self.network.module(planes)
            self.cache[key] = policy[0].numpy(), np.tanh(value.item())
        return self.cache[key]

    def evaluate(self, state):
        value = self.heads(state)[1] * (1 - 2 * state.current_player())
        return np.array([value, -value])

    def prior(self, state):
        shares = np.exp(self.heads(state)[0][legal := state.legal_actions()])
        return list(zip(legal, (shares / shares.sum()).tolist(), strict=True))


def peer_speed(network, seconds=2):
    """Simulations a second, over whole games with a search of 200 for each move."""
    game, evaluator = pyspiel.load_game(OPENSPIEL_NAMES[network.game.name]), PeerEvaluator(network)
    options = {"solve": False, "child_selection_fn": mcts.SearchNode.puct_value, "dirichlet_noise": (0.25, 1)}
    bot, sims, started = mcts.MCTSBot(game, 2, 200, evaluator, **options), 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        state = game.new_initial_state()
        while not state.is_terminal():
            root = bot.mcts_search(state)
            state.apply_action(root.best_child().action)
            sims += root.explore_count
    return sims / (time.perf_counter() - started - evaluator.converting)


class TimedNetwork(TorchNetwork):
    inside = 0.0

    def heads(self, planes):
        started = time.perf_counter()
        heads = super().heads(planes)
        TimedNetwork.inside += time.perf_counter() - started
        return heads


def own_speed(boards, network, config, seconds=2):
    """Simulations a second, and the share of that time that is spent inside the network."""
    TimedNetwork.inside, rounds, spent = 0.0, 0, 0.0
    while spent < seconds:
        rounds += 1
        spent += seconds_for(Share(boards, network, config, rounds).self_play)
    return rounds * config.round_length * config.envs * config.sims / spent, TimedNetwork.inside / spent


def search():
    """One worker's self-play with the default settings and a fresh network, on one thread, in turns with the peer."""
    torch.set_num_threads(1)
    for name in ("connect4", "othello"):
        for kind in ("policy-mlp", "resnet"):
            game = plyground.make_game(name)
            config = resolve(game, {"algorithm": "alphazero", "network": kind, "workers": 1, "steps": 10**9}).config
            network, boards = KINDS[kind].fresh(game, config.width, 0), Boards(game, config)
            network.__class__ = TimedNetwork
            Share(boards, network, config, 0).self_play()
            turns = np.array([(*own_speed(boards, network, config), peer_speed(network)) for _ in range(5)])
            (ours, inside, peer), ratios = np.median(turns, axis=0), turns[:, 0] / turns[:, 2]
            print(
                f"{name}, {kind}: {ours:,.0f} simulations/s, {inside:.0%} in the network; OpenSpiel {peer:,.0f}/s; "
                f"{np.median(ratios):.1f} times ({ratios.min():.1f} to {ratios.max():.1f})"
            )


def cluster():
    def speed(*flags):
        with tempfile.TemporaryDirectory() as folder:
            words = ["connect4", *ALPHAZERO, "--network", "resnet", "--steps", 60_000, "--seed", 1, "--out", folder]
            words += ["--set", "envs=64", "--set", "milestones=1", "--set", "score_games=2"]
            run, _, megabytes = command("train", *words, *flags)
            return run["steps"] / run["seconds"], megabytes, Path(run["checkpoint"]).read_bytes()

    here, megabytes, model = speed()
    with local_cluster() as workers:
        there, _, other = speed("--cluster", workers.scheduler_address)
    assert model == other
    print(f"resnet: {here:,.0f} plies/s and {megabytes:.0f} MB on two cores; {there / here:.2f} of that on a cluster")


def twenty_minutes(game):
    """Each algorithm has one core, and both train at once."""
    with tempfile.TemporaryDirectory() as folder:
        plan = ["--vary", "algorithm=dqn,alphazero", "--seeds", 1, "--minutes", 20, "--jobs", 2, "--against", "random"]
        plan += ["--games", 20, "--set", "milestones=4", "--set", "score_games=20"]
        _, _, megabytes = command("experiment", game, *plan, "--out", folder)
        dqn, alphazero = (f"{folder}/arm-{arm}/seed-1" for arm in (1, 2))
        play = functools.partial(plyground.match, game, opening_plies=4, jobs=2)
        print(f"{game}: {megabytes:.0f} MB; AlphaZero against the DQN", scored(play(alphazero, dqn, 400)))
        searching = [f"mcts:sims=200,path={run}" for run in (alphazero, dqn)]
        print("  both with 200 simulations", scored(play(*searching, 40)))
        print("  AlphaZero with 200 simulations, and the DQN with none", scored(play(searching[0], dqn, 40)))


def hex_game():
    twenty_minutes("hex")


def go():
    twenty_minutes("go")


if __name__ == "__main__":
    main(connect4, othello, search, cluster, hex_game, go)
