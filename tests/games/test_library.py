"""The six further games, against published counts and OpenSpiel, which numbers its actions in another way."""

import json
import pickle
import random
import re

import numpy as np
import pyspiel
import pytest
from helpers import DATA, ROOT, agree_with_openspiel, python, random_game, states_of
from scipy import ndimage

from plyground import PlygroundError, check, load_player, make_game, match, train
from plyground.agents.networks.inputs import Planes
from plyground.agents.specs import usual_player
from plyground.games.registry import FURTHER_GAMES
from plyground.games.symmetry import turned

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


def test_gos_planes_count_the_liberties_of_each_group():
    game = make_game("go")
    positions = random_game(game, 1)[::5]
    planes = Planes(game, ["in_atari", "two_liberties", "three_liberties"])(states_of(positions))[..., -3:]
    for position, found in zip(positions, planes, strict=True):
        board, expected = position.board(), np.zeros((9, 9))
        for stone in (1, -1):
            groups, count = ndimage.label(board == stone)
            for group in (groups == number for number in range(1, count + 1)):
                expected[group] = (ndimage.binary_dilation(group) & (board == 0)).sum()
        assert (found == (expected[..., None] == [1, 2, 3])).all()


def test_komi_decides_and_the_margin_is_shown():
    moves = "c5 d5 c4 d4 c3 d3 c2 d2 c1 d1 pass pass"  # 15 points to 10
    for spec, words in (("go:size=5", "White (O) wins by 2.5"), ("GO: komi=2.0, size=5", "Black (X) wins by 3")):
        assert str(make_game(spec).parse(moves)).endswith(words)
    drawn = make_game("go:size=5,komi=2").parse("a1 e5 a2 pass a3 pass pass")
    assert (drawn.is_over, drawn.winner, drawn.game.name) == (True, None, "go:size=5,komi=2")
    assert make_game("go:komi=7.5") is make_game("go") and make_game("hex:swap=no") is make_game("hex")
    with pytest.raises(PlygroundError, match=r"multiple of 0\.5"):
        make_game("go:komi=6.25")


def test_the_swap_mirrors_the_stone_once():
    game = make_game("hex:swap=true")
    swapped = game.parse("c2 swap")
    assert (swapped.board() == -game.parse("b3").board()).all() and swapped.to_move == 0
    lines = ("", "c2", "c2 swap", "c2 swap a1", "c2 a1")
    assert [121 in game.parse(line).legal_actions() for line in lines] == [False, True, False, False, False]
    assert check(game, 4).games == 4
    for action in (0, 121):  # A network with an output for each action learns from turned samples.
        image = turned(game, states_of([game.parse("c2")]), np.array([action]), np.array([1]))[1]
        assert image.tolist() == [121 if action == 121 else 120]


@pytest.mark.parametrize("name", ["go", "checkers"])
def test_a_network_from_before_the_new_planes_keeps_its_values(name):
    known = json.loads((DATA / "earlier-planes.json").read_text(encoding="utf-8"))[name]
    game = make_game(known["game"])
    view = load_player(DATA / f"checkpoint-v4-{name}.safetensors", game).analyze(game.parse(known["moves"]))
    assert list(view.action_values.values()) == pytest.approx(known["values"], abs=1e-4)


@pytest.mark.parametrize("name", FURTHER_GAMES)
def test_the_default_player_takes_a_win_and_stops_a_loss(name):
    game, tested = make_game(name), set()
    player = load_player(
        usual_player(game, "dqn").replace("mcts:time=1", "mcts:sims=1").replace("time=1", "depth=2"), game
    )

    def wins(position):
        return [action for action in position.legal_actions() if position.play(action).winner == position.to_move]

    for seed in range(12):
        for position in random_game(game, seed)[-3:-1]:
            after = {action: position.play(action) for action in position.legal_actions()}
            if wins(position):
                assert player.act(position) in wins(position)
                tested.add("win")
            elif name != "kalah":  # There, a move may lead to another of the mover's own.
                lost = [a for a, one in after.items() if one.to_move != position.to_move and wins(one)]
                assert len(lost) == len(after) or player.act(position) not in lost
    assert tested


def test_alphazero_learns_go_with_the_pattern_network(tmp_path):
    run = train("go", algorithm="alphazero", steps=12_000, seed=0, milestones=1, score_games=2, out=tmp_path / "run")
    assert load_player(run, "go").network.describe()["name"] == "pattern"
    assert match("go", run, "random", 20).score > 0.8
