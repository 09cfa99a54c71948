import copy
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from pettingzoo.classic.connect_four import connect_four
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.test import api_test, seed_test
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import plyground
from plyground.games.registry import GAMES

pytestmark = pytest.mark.slow


# PettingZoo exempts its own board games from these remarks, by name.
@pytest.mark.filterwarnings("ignore:Observation", "ignore:Action mask numpy array is all zeros")
def test_pettingzoos_own_tests(game):
    api_test(plyground.pettingzoo_env(game, render_mode="ansi"), num_cycles=200)
    seed_test(lambda: plyground.pettingzoo_env(game), num_cycles=100)


@pytest.mark.parametrize(("name", "original"), [("connect4", connect_four), ("tictactoe", tictactoe)])
def test_it_stands_in_for_pettingzoos_classic_games(name, original):
    def script(env, seed):
        generator, seen = np.random.default_rng(seed), []
        env.reset(seed=seed)
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            mask = None if terminated else observation["action_mask"]
            seen.append((agent, observation["observation"].tolist(), str(mask), reward, terminated, truncated, info))
            seen.append(list(getattr(env.board, "squares", env.board)))
            assert env.observation_space(agent) == spaces[agent]
            env.step(None if terminated else (generator.random(len(mask)) + mask * (seed % 4 > 0)).argmax())
        return seen

    ours, theirs = plyground.pettingzoo_env(name), original.env()
    spaces = {agent: theirs.observation_space(agent) for agent in theirs.possible_agents}
    for seed in range(100):  # One game in four ignores the mask.
        assert script(ours, seed) == script(theirs, seed)


def test_stable_baselines_check_env(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*(image|resolution)")  # It takes any Box of three axes for a picture.
        check_env(gymnasium.make(f"plyground/{GAMES[game.name]}-v1").unwrapped, skip_render_check=False)


def test_a_shallow_copy_of_a_pettingzoo_game_has_its_own_board():
    env = plyground.pettingzoo_env("connect4")
    env.reset()
    for twin in (copy.copy(env), copy.copy(env.unwrapped)):
        twin.step(3)
        assert (sum(twin.board), sum(env.board), env.agent_selection) == (1, 0, "player_0")


def test_stable_baselines_vector_wrappers_take_the_v1_space():
    envs = VecFrameStack(VecNormalize(DummyVecEnv([lambda: gymnasium.make("plyground/Connect4-v1")] * 2)), 3)
    envs.reset()
    assert envs.step(np.array([3, 4]))[0].shape == (2, 6, 7, 6)


def test_torchrl_runs_single_and_vector_environments():
    from torchrl.envs import GymEnv, GymWrapper, check_env_specs

    name = "plyground/Connect4-v1"
    vectors = [gymnasium.make_vec(name, 3, autoreset_mode=mode) for mode in ("disabled", "same-step")]
    for env in (GymEnv(name), GymWrapper(gymnasium.make(name)), *map(GymWrapper, vectors)):
        check_env_specs(env)
        steps = env.rollout(40, break_when_any_done=False)
        ended, rewards = steps["next", "terminated"], steps["next", "reward"]
        assert steps["observation"].shape[-4:] == (40, 6, 7, 2) and rewards[ended].any() and not rewards[~ended].any()
        assert steps["observation"][..., 1:, :, :, :][ended[..., :-1, 0]].sum(dim=(1, 2, 3)).max() <= 1


def test_video_recording(tmp_path):
    env = gymnasium.wrappers.RecordVideo(
        gymnasium.make("plyground/Connect4-v1", render_mode="rgb_array"), str(tmp_path / "videos")
    )
    env.reset(seed=0)
    while not env.step(3)[2]:
        pass
    env.close()
    assert [path.stat().st_size > 1000 for path in tmp_path.glob("videos/*.mp4")] == [True]


def test_a_missing_extra_is_named(refused, monkeypatch):
    for module in ("pettingzoo", "onnxscript", "fastapi", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(plyground.PlygroundError, match=r"\.\[pettingzoo\]"):
        plyground.pettingzoo_env("othello")
    assert ".[onnx]" in refused("export", "othello", "net.onnx")
    assert ".[web]" in refused("serve")
    assert ".[cluster]" in refused("match", "othello", "random", "first", "--cluster", "127.0.0.1:1")
