"""Players with a memory, wherever several games are in progress at once. A fresh player in one game is the referee."""

import copy
import pickle
import random
import threading
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from helpers import fake_engine
from safetensors.numpy import load_file

import plyground
from plyground import PlayerError, load_player, make_game
from plyground.agents.lineup import Lineup
from plyground.core.processes import OutsideProgram

CONNECT4 = "plyground:plyground/Connect4-v1"


class Careful:
    """It fails unless it is reset just once for a game, and then sees all of its turns in that game and no other."""

    log = None

    def __init__(self, game=None):
        self.seen = []

    def reset(self, seed):
        self.seen = []
        if self.log is not None:
            self.log.append(seed)

    def act(self, position):
        if self.seen:
            assert position.moves[:-1] == self.seen[-1], "it has another game's memory"
        else:
            assert len(position.moves) < 2, "it has forgotten its game"
        legal = position.legal_actions()
        action = legal[(1 + len(self.seen)) % len(legal)]
        self.seen.append((*position.moves, action))
        return action


class Locked(Careful):
    def __init__(self, game=None):
        super().__init__()
        self.lock = threading.Lock()


class WithoutReset:
    def __init__(self):
        self.inner = Careful()

    def act(self, position):
        if len(position.moves) < 2:
            self.inner.reset(0)
        return self.inner.act(position)


class Counting:
    def reset(self, seed):
        self.played = 0

    def act(self, position):
        self.played += 1
        return position.legal_actions()[self.played % len(position.legal_actions())]


THE_ONE = Careful()


def the_one(game):
    return THE_ONE


def play_on(envs, info, steps=40):
    """Returns how many games ended, and the last info."""
    generator, ended = np.random.default_rng(0), 0
    for _ in range(steps):
        actions = (generator.random(info["action_mask"].shape) + info["action_mask"]).argmax(axis=1)
        _, _, done, _, info = envs.step(actions)
        ended += done.sum()
    return ended, info


@pytest.fixture
def resets(monkeypatch):
    monkeypatch.setattr(Careful, "log", [])
    return Careful.log


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize(
    "opponent", [Careful(), *(f"py:{__name__}:{name}" for name in ("Careful", "Locked", "the_one"))]
)
def test_each_board_has_its_own_player_which_is_reset_once_a_game(mode, opponent, resets):
    envs = gymnasium.make_vec(CONNECT4, 4, mode, opponent=opponent)
    ended, _ = play_on(envs, envs.reset(seed=0)[1])
    assert ended > 4 and ended <= len(resets) == len(set(resets)) <= ended + 4
    envs.close()


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_memory_is_found_without_a_reset(mode):
    envs = gymnasium.make_vec(CONNECT4, 4, mode, opponent=WithoutReset())
    assert play_on(envs, envs.reset(seed=0)[1])[0] > 4


def test_a_player_with_no_memory_is_never_copied():
    class Tabular:
        def __init__(self):
            self.column, self.cache, self.generator = 0, {}, random.Random(0)

        def act(self, position):
            self.cache[position.moves] = self.generator.random()
            return self.column

    opponent = Tabular()
    envs = gymnasium.make_vec(CONNECT4, 3, opponent=opponent, seat="first")
    envs.reset(seed=0)
    envs.step([1, 2, 3])
    opponent.column = 6
    envs.step([1, 2, 3])
    assert [envs.position(i).moves[1::2] for i in range(3)] == [(0, 6)] * 3


def closure():
    inner = Careful()
    return SimpleNamespace(act=lambda position: inner.act(position), reset=lambda seed: inner.reset(seed))


@pytest.mark.parametrize("make", [Locked, closure])
def test_a_player_that_cannot_be_copied_plays_one_game_at_a_time(make, tmp_path):
    opponent = make()
    for _ in range(2):  # The second takes over from the first, which is left in the middle of a game.
        envs = gymnasium.make_vec(CONNECT4, 1, opponent=opponent)
        assert play_on(envs, envs.reset(seed=0)[1])[0] > 1
    for mode in ("vector_entry_point", "sync"):
        with pytest.raises(PlayerError, match="cannot be copied"):
            envs = gymnasium.make_vec(CONNECT4, 2, mode, opponent=opponent)
            play_on(envs, envs.reset(seed=0)[1])
    with pytest.raises(PlayerError, match="envs=1"):
        plyground.train("connect4", opponent=opponent, steps=100, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_copies_draw_their_own_numbers():
    class Dice(Counting):
        def __init__(self):
            self.first, self.second = random.Random(0), np.random.default_rng(0)

        def act(self, position):
            return self.first.randrange(7) if position.moves else int(self.second.integers(7))

    envs = gymnasium.make_vec(CONNECT4, 12, opponent=Dice(), seat="second")
    envs.reset(seed=0)
    envs.step([3] * 12)
    for moves in zip(*(envs.position(i).moves[::2] for i in range(12)), strict=True):
        assert len(set(moves)) > 2


def test_copies_keep_up_with_a_network_that_learns():
    torch = pytest.importorskip("torch")

    class Learning(Counting):
        def __init__(self):
            self.layer = torch.nn.Linear(1, 7)

        def act(self, position):
            return int(self.layer.bias.argmax())

    opponent = Learning()
    envs = gymnasium.make_vec(CONNECT4, 3, opponent=opponent, seat="first")
    envs.reset(seed=0)
    for column in (2, 5):
        opponent.layer.bias.data[column] = column
        envs.step([0, 0, 0])
    assert [envs.position(i).moves[1::2] for i in range(3)] == [(2, 5)] * 3


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_and_a_match_leave_its_games_alone(duplicate):
    opponent = Careful()
    envs = gymnasium.make_vec(CONNECT4, 3, opponent=opponent)
    _, info = play_on(envs, envs.reset(seed=0)[1], steps=3)
    twin = duplicate(envs)
    assert plyground.match("connect4", opponent, opponent, 2, opening_plies=0).games == 2
    assert play_on(envs, info)[0] == play_on(twin, info)[0] > 3


@pytest.mark.slow
def test_an_engine_plays_each_game_as_it_would_alone():
    game, spec = make_game("connect4"), "engine:nodes=300"
    lineup, alone = Lineup(load_player(spec, game), 2), load_player(spec, game)
    games = [[game.parse(moves[:length]) for length in (2, 4, 6)] for moves in ("445362", "123456")]
    for board in range(2):
        lineup.begin(board, board)
    found = [[lineup.ask(board, games[board][turn]) for board in range(2)] for turn in range(3)]
    for board, positions in enumerate(games):
        alone.reset(board)
        assert [alone.act(position) for position in positions] == [row[board] for row in found]


def test_outside_engines_are_few_and_are_all_closed(monkeypatch):
    started = []
    monkeypatch.setattr("plyground.agents.lineup._MOST_PROCESSES", 2)
    monkeypatch.setattr(
        "plyground.agents.protocols.outside.OutsideProgram",
        lambda words: started.append(OutsideProgram(words)) or started[-1],
    )
    envs = gymnasium.make_vec("plyground/Othello-v1", 5, opponent=fake_engine())
    assert play_on(envs, envs.reset(seed=0)[1])[0] >= 5
    envs.close()
    assert len(started) == 2 and all(process.child.poll() is not None for process in started)


@pytest.mark.parametrize("settings", [{}, {"algorithm": "alphazero", "sims": 2, "width": 8}], ids=["dqn", "alphazero"])
@pytest.mark.slow
def test_training_resets_its_opponent_once_a_game(settings, resets, tmp_path):
    plyground.train("connect4", opponent=Careful(), steps=600, envs=6, opening_plies=0, out=tmp_path, **settings)
    assert 600 // 42 < len(resets) == len(set(resets)) <= 600 // 7 + 12


def test_a_resumed_run_gives_its_opponent_the_memory_of_each_game(tmp_path):
    def weights(folder):
        return load_file(folder / "model.safetensors")

    settings = {"steps": 3000, "envs": 8, "round_length": 5, "seed": 0, "score_games": 2}
    plyground.train("connect4", opponent=Counting(), out=tmp_path / "whole", **settings)
    stopped = plyground.train(
        "connect4", opponent=Counting(), out=tmp_path / "broken", callback=lambda row, _: row["steps"] > 0, **settings
    )
    assert 0 < stopped.steps < 3000
    plyground.train("connect4", opponent=Counting(), resume=tmp_path / "broken", callback=lambda *_: False)
    np.testing.assert_equal(weights(tmp_path / "broken"), weights(tmp_path / "whole"))
