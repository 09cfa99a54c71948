"""The six further games, against published counts and OpenSpiel, which numbers its actions in another way."""

import pickle
import random
import re

import numpy as np
import pyspiel
import pytest
from helpers import ROOT, agree_with_openspiel, python, random_game

from plyground import check, make_game
from plyground.games.registry import FURTHER_GAMES

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]


def grid(state, symbols):
    rows = re.findall(rf"^\d([{''.join(symbols)}]+)$", str(state), re.MULTILINE)
    return np.array([[symbols[symbol] for symbol in row] for row in rows], np.int8)


def seeds(state):
    """OpenSpiel leaves the last seeds in their pits. Its holes run from North's store, and ours are signed."""
    holes = np.array(state.observation_tensor(0)[:14], np.int8)
    if state.is_terminal():
        holes = np.array([holes[0] + holes[8:].sum(), *[0] * 6, holes[1:8].sum(), *[0] * 6])
    return np.array([[0, *-holes[:7:-1], 0], [-holes[0], *[0] * 6, holes[7]], [0, *holes[1:7], 0]], np.int8)


BOARDS = {
    "breakthrough": ("breakthrough", lambda state: grid(state, {".": 0, "b": 1, "w": -1})[::-1]),
    "checkers": ("checkers", lambda state: grid(state, {".": 0, "o": 1, "8": 2, "+": -1, "*": -2})),
    "kalah": ("mancala", seeds),
}


@pytest.mark.parametrize("name", BOARDS)
def test_every_move_gives_openspiels_board(name):
    game, (spec, board_of), winners = make_game(name), BOARDS[name], set()
    for seed in range(30):
        state, position, generator = pyspiel.load_game(spec).new_initial_state(), game.start(), random.Random(seed)
        while not state.is_terminal():
            theirs = {board_of(child).tobytes(): child for child in map(state.child, state.legal_actions())}
            ours = {after.board().tobytes(): after for after in map(position.play, position.legal_actions())}
            assert ours.keys() == theirs.keys() and position.to_move == state.current_player()
            board = generator.choice(sorted(ours))
            position, state = ours[board], theirs[board]
        if name == "checkers" and not state.returns()[0]:
            continue  # It draws after 40 plies with no capture, and we play on.
        assert position.is_over and state.returns()[0] == {0: 1, 1: -1, None: 0}[position.winner]
        winners.add(position.winner)
    assert {0, 1} <= winners


@pytest.mark.parametrize("size", [5, 9])
def test_go_agrees_with_openspiel(size):
    game, referee, ends, kos = make_game(f"go:size={size}"), pyspiel.load_game(f"go(board_size={size})"), 0, 0

    def flipped(action):
        return action if action == size * size else (size - 1 - action // size) * size + action % size

    for seed in range(40):
        state = referee.new_initial_state()
        for position in random_game(game, seed):
            if position.moves:
                state.apply_action(flipped(position.moves[-1]))
            if state.is_terminal() and not state.returns()[0]:
                break  # It calls a longer repetition a draw, and we play on.
            black, white = np.reshape(state.observation_tensor(0), (-1, size, size))[:2, ::-1]
            assert (position.board() == black - white).all() and position.is_over == state.is_terminal()
            assert sorted(map(flipped, position.legal_actions())) == state.legal_actions()
            kos += position.observation()[0, 0, 3] > 0
        else:
            assert state.returns()[0] == 1 - 2 * position.winner
            ends += 1
    assert ends > 25 and kos > 5


def test_games_that_put_down_stones_agree_with_openspiel():
    agree_with_openspiel(make_game("hex"), "hex(board_size=11)")
    agree_with_openspiel(make_game("gomoku"), "mnk(m=15,n=15,k=5)")
    assert make_game("mnk:rows=15,columns=15,k=5") is make_game("Gomoku") and make_game("hex:size=11").name == "hex"


def turns(position, count):
    if count == 0 or position.is_over:
        return 1
    played = map(position.play, position.legal_actions())
    return sum(turns(after, count - (after.to_move != position.to_move)) for after in played)


@pytest.mark.parametrize(
    "name, counts",
    [
        ("breakthrough", [22, 484, 11_132]),
        ("checkers", [7, 49, 302, 1469, 7361, 36_768]),
        ("kalah", [10, 116, 1022, 9682]),
    ],
)
def test_the_counts_of_whole_turns_are_the_published_ones(name, counts):
    assert [turns(make_game(name).start(), 1 + k) for k in range(len(counts))] == counts


@pytest.mark.parametrize("name", FURTHER_GAMES)
def test_each_passes_the_check_and_is_the_same_game_after_pickling(name):
    position = random_game(make_game(name), 0)[-1]
    assert check(name, 4).games == 4 and pickle.loads(pickle.dumps(position)) == position


@pytest.mark.parametrize("name", ["checkers", "kalah"])
def test_a_copy_of_the_file_is_a_users_game_with_the_same_rules(name):
    source, scope = (ROOT / f"games/library/{name}.py").read_text(), {}
    exec(re.sub(r"from \.\.[\w.]+ import", "from plyground import", source), scope)
    copy = scope["make"]()
    assert check(copy, 10).compared > 3 and copy.is_users
    assert random_game(copy, 1)[-1].moves == random_game(make_game(name), 1)[-1].moves


def test_they_compile_once_and_keep_their_own_code():
    expected = [len(random_game(make_game(name), 0)) for name in FURTHER_GAMES]
    code = (
        "import logging, sys, plyground, helpers; logging.basicConfig(level='INFO', stream=sys.stdout)\n"
        "print([len(helpers.random_game(plyground.make_game(name), 0)) for name in sys.argv[1:]])"
    )
    assert python(code, *FURTHER_GAMES, cwd=ROOT / "tests") == f"{expected}\n"
