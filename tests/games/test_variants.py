import itertools
import pickle

import numpy as np
import own_games
import pytest
from helpers import agree_with_openspiel, bitboards, late_position, random_game, states_of

from plyground import OutOfReachError, check, load_player, make_game, train
from plyground.agents.networks.inputs import planes_of
from plyground.agents.networks.pattern.network import PatternNetwork
from plyground.agents.networks.pattern.storage import check_tensors
from plyground.core.kernels.bits import bitboard
from plyground.games.lines.knowledge import OTHER_FORCING, OWN_FORCING
from plyground.games.lines.small import variant

pytestmark = pytest.mark.slow

SIZES = [
    (1, 2, 2),
    (2, 1, 2),
    (8, 8, 8),
    (8, 8, 5),
    (2, 8, 3),
    (8, 3, 4),
    (7, 8, 4),
    (4, 5, 3),
    (8, 8, 2),
    (3, 19, 3),
    (19, 19, 6),
]


@pytest.mark.parametrize("rows, columns, k", SIZES)
@pytest.mark.parametrize("family", ["connect4", "mnk"])
def test_lines_agree_with_openspiel(family, rows, columns, k):
    game = make_game(f"{family}:rows={rows},columns={columns},k={k}")
    spec = (
        f"mnk(m={columns},n={rows},k={k})"
        if family == "mnk"
        else f"connect_four(rows={rows},columns={columns},x_in_row={k})"
    )
    agree_with_openspiel(game, spec)
    assert check(game, 20).games == 20


@pytest.mark.parametrize("size", [4, 6, 10])
def test_othello_agrees_with_plain_python(size):
    game, passes = make_game(f"othello:size={size}"), 0
    for seed in range(40 if size < 8 else 25):
        board, player = own_games.reversi_start(size), 1
        for position in random_game(game, seed):
            if position.moves:
                passes += position.moves[-1] == size * size
                if position.moves[-1] < size * size:
                    own_games.reversi_play(board, player, position.moves[-1])
                player = -player
            winner = own_games.reversi_winner(board, player)
            legal = [] if winner is not None else own_games.reversi_moves(board, player) or [size * size]
            assert (position.board() == board).all() and position.legal_actions() == legal
            assert np.flatnonzero(position.action_mask()).tolist() == legal
        assert position.winner == {1: 0, -1: 1, 0: None}[winner]
        assert game.parse(" ".join(game.action_name(a) for a in position.moves if a < size * size)) == position
    assert passes > 5


def test_a_spec_names_one_game_however_it_is_typed():
    game = make_game("connect4:rows=5")
    assert game.name == "connect4:rows=5,columns=7,k=4"
    assert make_game(" Connect-4: K = 4; ROWS=5 ") is game is pickle.loads(pickle.dumps(game))
    assert make_game("connect4:rows=6,k=4") is make_game("connect4") and make_game("othello:size=8").name == "othello"


@pytest.mark.parametrize(
    "spec, cause",
    [
        ("connect4:rows=20", "rows must be a whole number from 1 to 19"),
        ("connect4:cols=5", "did you mean 'columns'"),
        ("othello:size=5", "must be even"),
        ("mnk:rows=3,columns=3", "no line of k=5"),
        ("tictactoe:rows=4", "unknown tictactoe option"),
        ("hex-7x7", "py:MODULE:NAME"),
        ("py:json:loads", "has no Game"),
    ],
)
def test_a_bad_game_spec_is_refused(refused, spec, cause):
    assert cause in refused("check", spec)


@pytest.mark.parametrize(
    "spec", ["connect4:rows=4,columns=5,k=3", "mnk:rows=3,columns=4,k=3", "othello:size=6", "othello:size=10"]
)
def test_the_solver_agrees_with_plain_minimax(spec):
    game = make_game(spec)

    def minimax(position):
        if not position.is_over:
            return max(-minimax(position.play(action)) for action in position.legal_actions())
        lead = int(position.board().sum()) * (1 - 2 * position.to_move)
        if game.has_pass:
            return lead + np.sign(lead) * (position.board() == 0).sum()
        return 0 if position.winner is None else -1

    solver = load_player("solver", game)
    for position in (late_position(game, seed, 6) for seed in range(15)):
        assert solver.analyze(position).action_values == {
            a: -minimax(position.play(a)) for a in position.legal_actions()
        }


@pytest.mark.parametrize(
    "spec, score",
    [
        ("othello:size=4", -10),
        ("mnk:rows=3,columns=4,k=3", 1),
        ("mnk:rows=4,columns=4,k=4", 0),
        ("connect4:rows=4,columns=5", 0),
    ],
)
def test_the_solver_finds_published_results(spec, score):
    assert load_player("solver", spec).score(make_game(spec).start()) == score


def test_the_solver_refuses_a_large_tree():
    with pytest.raises(OutOfReachError, match="reaches 25 empty squares"):
        load_player("solver", "mnk").act(make_game("mnk").start())


def test_a_variant_learns_and_its_files_are_refused_by_other_games(cli, refused):
    spec = "connect4:rows=4,columns=5,k=3"
    assert "plyground train connect4:rows=4,columns=5,k=3" in refused("match", spec, "dqn", "random")
    run = cli("train", spec, "--steps", 200_000, "--seed", 1, "--json").json["run"]
    assert ":" not in run
    assert cli("match", spec, run, "random", "--record", "games.jsonl", "--json").json["score"] > 0.85
    assert cli("review", spec, "games.jsonl", "--worst", 0, "--json").json["games"] == 200
    assert f"a checkpoint for {spec}, not for connect4" in refused("match", "connect4", run, "random")
    assert f"a game of {spec}, not of connect4" in refused("review", "connect4", "games.jsonl")


@pytest.mark.parametrize("spec", ["mnk:rows=1,columns=2,k=2", "connect4:rows=2,columns=1,k=2"])
def test_a_board_of_two_cells_trains(spec, tmp_path):
    assert train(spec, steps=200, milestones=1, out=tmp_path).steps == 200


@pytest.mark.parametrize("spec", ["mnk", "mnk:rows=4,columns=8,k=4", "mnk:rows=8,columns=6,k=6"])
def test_forcing_cells_are_those_of_unblocked_lines_that_lack_two_pieces(spec):
    game, seen = make_game(spec), 0
    for position in (position for seed in range(5) for position in random_game(game, seed)[:-1]):
        planes, sides = planes_of(game, states_of([position]))[0].tolist(), bitboards(position)
        for plane, (mine, theirs) in ((OWN_FORCING, sides), (OTHER_FORCING, sides[::-1])):
            gaps = [
                [s for s in line if not mine >> s & 1] for line in game.lines if not any(theirs >> s & 1 for s in line)
            ]
            assert planes[plane] == bitboard(square for gap in gaps if len(gap) <= 2 for square in gap)
            seen += planes[plane] != 0
    assert seen > 20


@pytest.mark.parametrize("family", ["connect4", "mnk"])
def test_the_written_patterns_fit_every_board_and_read_every_cell(family):
    for rows, columns, k in itertools.product((1, 2, 4, 5, 7, 8), (1, 3, 6, 8), (4, 5, 6)):
        if k <= max(rows, columns):
            game = make_game(f"{family}:rows={rows},columns={columns},k={k}")
            network = PatternNetwork.fresh(game, 32, np.random.default_rng(0))
            check_tensors(game, network.tensors())
            read = {term[1] for one in game.knowledge.patterns() if len(one.terms) < 30 for term in one.terms}
            assert "pattern_weights" in network.indexing and read >= {square for line in game.lines for square in line}


def test_whether_pieces_fall_does_not_depend_on_the_name():
    assert variant("tower", 4, 4, 3, drops=False).num_actions == 16
    assert variant("mnk-tower", 4, 4, 3, drops=True).parse("1").board()[3, 0] == 1
