import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from helpers import LAST_CELL_WINS, MUST_PASS

from plyground import IllegalActionError, PlayerError, PlygroundError, load_player, make_game
from plyground.games.registry import GAMES


def env_id(game):
    return f"plyground:plyground/{GAMES[getattr(game, 'name', game)]}-v1"


def some_actions(generator, masks, wrong=0.01):
    """Random legal actions, and a few that may not be."""
    return (generator.random(masks.shape) + masks * (generator.random((len(masks), 1)) > wrong)).argmax(axis=1)


class Last:
    def __init__(self):
        self.seen = []

    def act(self, position):
        self.seen.append(position.moves)
        return position.legal_actions()[-1]


@pytest.mark.parametrize("opponent", ["random", None, "alphabeta:depth=2"])
def test_gymnasium_check_env(game, opponent):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(env_id(game), opponent=opponent).unwrapped)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("opponent", [None, "random", "alphabeta:depth=2", Last()])
def test_the_vector_environment_equals_single_ones(game, mode, opponent):
    options = {"num_envs": 5, "opponent": opponent, "opening_plies": (0, 7)}
    native = gymnasium.make_vec(env_id(game), autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(
        env_id(game), vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    assert native.metadata["autoreset_mode"] is mode and native.observation_space == singles.observation_space
    ours, theirs = native.reset(seed=3), singles.reset(seed=3)
    generator, endings = np.random.default_rng(0), 0
    for _ in range(120):
        assert data_equivalence(ours, theirs, exact=True)
        assert (native.action_masks() == ours[-1]["action_mask"]).all()
        actions = some_actions(generator, ours[-1]["action_mask"])
        ours, theirs = native.step(actions), singles.step(actions)
        endings += ours[2].sum()
    assert endings >= 5


@pytest.mark.slow
def test_async_vector_and_wrappers():
    wrappers = [gymnasium.wrappers.FlattenObservation, gymnasium.wrappers.RecordEpisodeStatistics]
    spread = gymnasium.make_vec(env_id("connect4"), 2, vectorization_mode="async", wrappers=wrappers)
    native = gymnasium.make_vec(env_id("connect4"), 2)
    native = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.wrappers.vector.FlattenObservation(native))
    assert (spread.reset(seed=1)[0] == native.reset(seed=1)[0]).all()
    episodes = 0
    for _ in range(20):
        theirs, ours = spread.step(np.array([3, 4])), native.step(np.array([3, 4]))
        assert ours[0].shape == (2, 84) and data_equivalence(theirs[:4], ours[:4])
        if "episode" in ours[4]:
            episodes += 1
            assert (ours[4]["episode"]["r"] == theirs[4]["episode"]["r"]).all()
    spread.close()
    assert episodes


def test_rewards_and_the_last_observation():
    env = gymnasium.make(env_id("connect4"), opponent="first", seat="first")
    env.reset(seed=0)
    *_, (observation, reward, ended, truncated, info) = [env.step(action) for action in (6, 6, 5, 5)]
    assert (reward, ended, truncated, info["action_mask"].any()) == (-1.0, True, False, False)
    assert observation[2:, 0, 1].all()
    env.reset()
    *_, (observation, reward, *_) = [env.step(np.array(6)) for _ in range(4)]
    assert reward == 1.0 and observation[2:, 6, 0].all()


def test_self_play_rewards_the_mover_and_a_pass_is_a_step():
    env = gymnasium.make(env_id("connect4"), opponent=None)
    env.reset(options={"position": LAST_CELL_WINS[:-1]})
    assert env.step(0)[1:3] == (1.0, True)
    env = gymnasium.make(env_id("othello"))
    _, info = env.reset(options={"position": make_game("othello").parse(MUST_PASS)})
    assert np.flatnonzero(info["action_mask"]).tolist() == [64]
    assert env.step(64)[1:3] == (0.0, False)


def test_both_seats_are_drawn():
    _, info = gymnasium.make_vec(env_id("othello"), 400).reset(seed=0)
    assert 150 < info["to_move"].sum() < 250


def test_illegal_actions():
    env = gymnasium.make(env_id("othello"))
    env.reset(seed=0)
    _, reward, ended, _, info = env.step(0)
    assert (reward, ended, info["illegal"], env.unwrapped.action_masks().any()) == (-1.0, True, True, False)
    for env, action in (
        (gymnasium.make(env_id("othello"), illegal="raise"), 0),
        (gymnasium.make_vec(env_id("othello"), illegal="raise"), [0]),
    ):
        env.reset(seed=0)
        with pytest.raises(IllegalActionError, match="a1"):
            env.step(action)


def test_a_shared_opponent_does_not_couple_environments():
    shared = load_player("random", "connect4")
    one, other = (gymnasium.make(env_id("connect4"), opponent=shared) for _ in range(2))
    assert data_equivalence(one.reset(seed=4), other.reset(seed=4))
    assert all(data_equivalence(one.step(action), other.step(action)) for action in (0, 3, 6))


@pytest.mark.slow
def test_a_checkpoint_is_an_opponent(trained):
    envs, generator = gymnasium.make_vec(env_id("connect4"), 64, opponent=trained.run), np.random.default_rng(0)
    info, rewards = envs.reset(seed=0)[1], []
    for _ in range(30):
        _, reward, ended, _, info = envs.step(some_actions(generator, info["action_mask"], wrong=0))
        rewards += reward[ended].tolist()
    assert np.mean(rewards) < -0.9


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("opponent", ["alphabeta:depth=2", "mcts:sims=20", "dqn", "dqn:depth=2,solve=4"])
def test_copies_play_on_alike(duplicate, opponent):
    single, vector = (
        gymnasium.make(env_id("connect4"), opponent=opponent),
        gymnasium.make_vec(env_id("connect4"), 2, opponent=opponent),
    )
    for env, action in ((single, 3), (vector, [3, 2])):
        env.reset(seed=1)
        twin = duplicate(env)
        assert all(data_equivalence(env.step(action), twin.step(action)) for _ in range(2))


def test_reset_options_and_the_history_that_opponents_see():
    opponent = Last()
    envs = gymnasium.make_vec(env_id("connect4"), 2, opponent=opponent, autoreset_mode="disabled")
    envs.reset(seed=0, options={"position": "444444"})
    ended = envs.step([0, 3])[2]
    assert opponent.seen == [(3, 3, 3, 3, 3, 3, 0)] and ended.tolist() == [False, True]
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    observations, _ = envs.reset(options={"reset_mask": ended, "opening_plies": 20})
    assert observations[0].sum() == 8 and observations[1].sum() in (20, 21)


def test_a_vector_starts_from_a_board_line_and_then_from_the_start():
    game = make_game("othello")
    position = game.parse("XO" + "-" * 62 + " X")
    envs = gymnasium.make_vec(env_id(game), 1, opponent=None)
    envs.reset(options={"position": position})
    assert envs.step([2])[1] == 1 and envs.position(0) == position.play(2)
    envs.step([-1])  # The resetting step ignores its action.
    assert envs.position(0) == game.start()


@pytest.mark.parametrize("action", [-1, 7, 2**80, 1.0, "3", None, [3]])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = gymnasium.make(env_id("connect4"), opponent=None)
    env.reset()
    with pytest.raises(InvalidAction):
        env.step(action)
    assert env.step(3)[0].sum() == 1


@pytest.mark.parametrize(
    "actions",
    [
        [0],
        [[0, 0]],
        [0, 7],
        [0, -1],
        [0.0, 1.0],
        [True, False],
        None,
        [0, [1]],
        np.array([0, 2**63], np.uint64),
        [0, 2**70],
    ],
)
def test_a_bad_action_array_is_refused_and_changes_nothing(actions):
    envs = gymnasium.make_vec(env_id("connect4"), 2, opponent=None)
    envs.reset()
    with pytest.raises(InvalidAction):
        envs.step(actions)
    assert envs.step(np.arange(4, dtype=np.int8)[::2])[0].sum() == 2


def test_steps_out_of_turn():
    env = gymnasium.make(env_id("othello")).unwrapped
    for step in (lambda: env.step(19), lambda: gymnasium.make_vec(env_id("othello")).step([19])):
        with pytest.raises(ResetNeeded):
            step()
    env.reset()
    env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(19)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_bad_options(make):
    for options in (
        {"oponent": "random"},
        {"seat": "third"},
        {"illegal": "ignore"},
        {"opening_plies": (3, 2)},
        {"opponent": 3},
    ):
        with pytest.raises(PlygroundError):
            make(env_id("connect4"), **options)
    for options in (
        {"positon": "4"},
        {"position": "1212121"},
        {"position": make_game("othello").start()},
        {"opening_plies": 99},
    ):
        with pytest.raises(PlygroundError):
            make(env_id("connect4")).reset(options=options)
    with pytest.raises(PlygroundError, match="before the agent's first move"):
        make(env_id("connect4"), opponent="first", seat="second").reset(options={"position": "121212"})


def test_an_opponents_illegal_move_never_reaches_a_kernel():
    cheat = Last()
    cheat.act = lambda position: 10**6
    with pytest.raises(PlayerError, match="Last"):
        gymnasium.make_vec(env_id("othello"), 2, opponent=cheat, seat="second").reset()


def test_rendering_marks_the_last_move(game, capsys):
    def frames(mode):
        env = gymnasium.make(env_id(game), opponent=None, render_mode=mode)
        env.reset(seed=0, options={"opening_plies": 3})
        return env.render(), env.unwrapped.position

    text, position = frames("ansi")
    assert text.count("[X]") == 1
    assert frames("human")[0] is None and text in capsys.readouterr().out
    image = frames("rgb_array")[0]
    assert image.dtype == np.uint8 and image.shape == (48 * game.rows + 48, 48 * game.columns + 48, 3)
    unmarked = game.set_up(position.board(), position.to_move)
    assert position._repr_png_().startswith(b"\x89PNG") and position._repr_png_() != unmarked._repr_png_()


def test_a_shallow_copy_has_its_own_game():
    single, vector = gymnasium.make(env_id("connect4")), gymnasium.make_vec(env_id("connect4"), 2)
    for env, action in ((single, 3), (vector, [3, 2])):
        env.reset(seed=1)
        twin = copy.copy(env)
        assert data_equivalence([env.step(action) for _ in range(2)], [twin.step(action) for _ in range(2)])


def test_observations_are_a_box(game):
    new = gymnasium.make(env_id(game))
    shape = (game.rows, game.columns, 2)
    assert new.observation_space == gymnasium.spaces.Box(0, 1, shape, np.int8)
    assert gymnasium.make_vec("plyground/Game-v1", 2, game=game.name).single_observation_space == new.observation_space
    assert gymnasium.wrappers.ReshapeObservation(new, (np.prod(shape),)).reset()[0].ndim == 1


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("opponent", [None, "random"])
def test_a_limit_on_steps_truncates_as_gymnasiums_wrapper_does(mode, opponent):
    options = {"id": env_id("tictactoe"), "num_envs": 5, "opponent": opponent, "max_episode_steps": 3}
    native = gymnasium.make_vec(autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    ours, theirs, generator, cuts = native.reset(seed=3), singles.reset(seed=3), np.random.default_rng(0), 0
    for _ in range(40):
        actions = some_actions(generator, ours[-1]["action_mask"])
        ours, theirs = native.step(actions), singles.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        cuts += ours[3].sum()
    assert cuts > 20
