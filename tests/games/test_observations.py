"""A game's memory, through observations, boards, text and stored files."""

import pickle

import gymnasium
import numpy as np
import pytest
from helpers import noisy_network, random_game

import plyground
from plyground import PlygroundError, action_values, make_game
from plyground.agents.networks.players import NetworkPlayer
from plyground.games.observations import read_observations
from plyground.games.position import position_text, state_of

GO = make_game("go:size=9")
EMPTY = np.zeros((9, 9), int)
KO = "b1 c1 a2 d2 b3 c3 c2 b2"


def observed(positions):
    return np.stack([position.observation() for position in positions])


def clipped(position):
    """The observation that a dataset of the first version holds."""
    observation = position.observation()
    observation[..., -len(position.memory) :] = np.clip(position.memory, -128, 127)
    return observation


def test_an_observation_holds_every_number_that_a_memory_may():
    numbers = np.arange(-32_767, 32_768)
    memories = np.stack([numbers, 0 * numbers, numbers[::-1]], axis=1)
    states = GO.encoding.states_of(np.zeros((len(numbers), 9, 9), np.int8), numbers % 2, memories)
    observations = GO.observe(states, with_masks=False)[0]
    assert np.array_equal(read_observations(GO, observations).states, states)
    planes = observations.reshape(len(numbers), 81, -1)[..., 3]
    assert (planes[:, :-2] == numbers.clip(-128, 127)[:, None]).all()
    assert (planes == numbers[:, None])[abs(numbers) < 127].all()


def test_late_in_go_an_observation_gets_its_positions_values():
    board = random_game(GO, 0)[40].board()
    positions = [GO.position(board, plies % 2, (0, 0, plies)) for plies in (126, 127, 128, 150, 161)]
    for player in ("alphabeta:depth=1", NetworkPlayer(noisy_network(GO), "noisy")):
        values = action_values(GO, player, positions)
        assert np.array_equal(action_values(GO, player, observed(positions)), values)
        assert not np.array_equal(values[1], values[4])


@pytest.mark.slow
def test_a_ko_on_a_full_board_is_read_and_one_that_was_stored_clipped_is_refused():
    game = make_game("go:size=19")
    ko = game.parse(KO)
    assert ko.memory == (1 + game.parse_action("c2"), 0, 8)
    assert np.array_equal(read_observations(game, observed([ko])).states, state_of(ko))
    with pytest.raises(PlygroundError, match="observation 1 has its memory clipped"):
        read_observations(game, np.stack([ko.observation(), clipped(ko)]))


def test_a_dataset_whose_count_of_plies_was_clipped_still_opens(tmp_path):
    late = GO.position(EMPTY, 0, (0, 0, 124))
    plyground.dataset(GO, tmp_path / "new.npz", games=1, openings=[late], seed=0)
    arrays = dict(np.load(tmp_path / "new.npz"))
    whole = arrays["observations"].copy()
    arrays["observations"][..., -1] = whole[:, :1, :1, -1]
    assert not np.array_equal(arrays["observations"], whole)
    np.savez(tmp_path / "old.npz", **arrays)
    for name in ("old", "new"):
        plyground.dataset(GO, tmp_path / f"from-{name}.npz", files=tmp_path / f"{name}.npz")
        assert np.array_equal(np.load(tmp_path / f"from-{name}.npz")["observations"], whole)
    as_stored = read_observations(GO, clipped(GO.position(EMPTY, 0, (0, 0, 150)))[None])
    assert np.array_equal(as_stored.states, state_of(GO.position(EMPTY, 0, (0, 0, 127))))


@pytest.mark.parametrize("name", ["go:size=9", "checkers", "kalah", "othello"])
def test_a_board_and_its_memory_give_the_position_back_also_as_text(name, caplog):
    game = make_game(name)
    for position in random_game(game, 0)[::3]:
        twin = game.position(position.board(), position.to_move, position.memory)
        assert (twin, twin.winner, twin.legal_actions()) == (position, position.winner, position.legal_actions())
        later = twin if twin.is_over else twin.play(twin.legal_actions()[-1])
        assert game.parse(position_text(later)) == pickle.loads(pickle.dumps(later)) == later
    assert not caplog.text


def test_a_memory_is_never_dropped_in_silence(caplog):
    assert GO.position(EMPTY) == GO.start() and not caplog.text
    ko = GO.parse(KO)
    assert GO.position(ko.board(), ko.to_move).memory == (0, 0, 0)
    assert "memory=position.memory" in caplog.text


def test_environments_matches_and_records_keep_the_memory_of_their_start(tmp_path):
    ko = GO.parse(KO)
    start = GO.position(ko.board(), ko.to_move, np.array(ko.memory))
    env = gymnasium.make("plyground/Game-v1", game=GO, opponent=None)
    assert np.array_equal(env.reset(options={"position": start})[1]["action_mask"], ko.action_mask())
    (tmp_path / "openings.txt").write_text(position_text(start))
    plyground.match(GO, "random", "random", games=2, openings=tmp_path / "openings.txt", record=tmp_path / "a.jsonl")
    plyground.dataset(GO, tmp_path / "a.npz", files=tmp_path / "a.jsonl")
    assert np.array_equal(np.load(tmp_path / "a.npz")["observations"][0], ko.observation())


@pytest.mark.parametrize(
    ("name", "memory", "message"),
    [
        ("go:size=9", [0, 0], "length 3"),
        ("go:size=9", "007", "length 3"),
        ("go:size=9", [0, 0, 0.5], "whole numbers"),
        ("go:size=9", [0, 0, 40_000], "within 32,767"),
        ("checkers", [3000, 0], r"memory \[3000, 0\]"),
        ("connect4", [1], "has no memory"),
    ],
)
def test_a_memory_that_cannot_be_is_refused(name, memory, message):
    game = make_game(name)
    with pytest.raises(PlygroundError, match=message):
        game.position(game.start().board(), 0, memory)


def test_a_memory_in_text_needs_a_board():
    with pytest.raises(PlygroundError, match="has no board"):
        GO.parse("e5 memory=0:0:1")


@pytest.mark.slow
def test_a_board_too_small_to_show_a_large_number_gives_no_wrong_position():
    def legal_actions(board, player, memory):
        return [0]

    def play(board, player, action, memory):
        memory[0] += 100

    def winner(board, player, memory):
        return 0 if memory[0] > 300 else None

    game = plyground.define_game("count", 1, 2, legal_actions, play, winner, actions=["add"], memory=1)
    early = game.parse("add")
    assert np.array_equal(read_observations(game, observed([early])).states, state_of(early))
    with pytest.raises(PlygroundError, match="too few cells"):
        read_observations(game, observed([early.play(0)]))
