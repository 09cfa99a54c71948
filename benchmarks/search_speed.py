"""Alpha-beta and MCTS beside other engines: one core, the same positions, and each position searched once."""

import numpy as np
import pyspiel
import rust_reversi
from common import OPENSPIEL_NAMES, main, midgames, seconds_for, use_one_core
from open_spiel.python.algorithms.minimax import alpha_beta_search

import plyground

SQUARE_WEIGHTS = np.pad(
    [[90, -60, 10, 10], [-60, -80, 5, 5], [10, 5, 1, 1], [10, 5, 1, 1]], ((0, 4), (0, 4)), "symmetric"
)


def compare(title, positions, ours, convert, theirs):
    """The two take turns, so that a change in the machine's speed meets both."""
    times = [(seconds_for(ours, position), seconds_for(theirs, convert(position))) for position in positions]
    our_time, their_time = np.mean(times, axis=0) * 1000
    print(f"{title}: {our_time:.3f} ms against {their_time:.3f} ms, {their_time / our_time:.1f} times as fast")


def openspiel_state(position):
    state = pyspiel.load_game(OPENSPIEL_NAMES[position.game.name]).new_initial_state()
    for action in position.moves:
        state.apply_action(action)
    return state


def rust_board(position):
    board = rust_reversi.Board()
    turn = (rust_reversi.Turn.BLACK, rust_reversi.Turn.WHITE)[position.to_move]
    board.set_board_str("".join("-XO"[cell] for cell in position.board().flat), turn)
    assert sorted(board.get_legal_moves_vec()) == position.legal_actions()
    return board


def othello_alphabeta():
    peer = rust_reversi.AlphaBetaSearch(
        rust_reversi.MatrixEvaluator(SQUARE_WEIGHTS.tolist()), 7, 1 << 20
    )  # 7 after the move
    ours = plyground.load_player("alphabeta:depth=8", "othello", seed=0)
    compare("Othello to depth 8, rust-reversi", midgames("othello", 24, 40), ours.act, rust_board, peer.get_move)


def connect4_alphabeta():
    def peer(state):
        alpha_beta_search(state.get_game(), state, value_function=lambda _: 0, maximum_depth=6)

    ours = plyground.load_player("alphabeta:depth=6", "connect4", seed=0)
    compare("Connect4 to depth 6, OpenSpiel", midgames("connect4", 12, 200), ours.act, openspiel_state, peer)


def mcts():
    for name, plies, count in (("connect4", 12, 20), ("othello", 24, 5)):
        # Its results run from -1 to 1, which doubles c. With solve off, it runs every simulation, as ours does.
        game = pyspiel.load_game(OPENSPIEL_NAMES[name])
        playouts = pyspiel.RandomRolloutEvaluator(1, 0)
        peer = pyspiel.MCTSBot(game, playouts, 2 * 2**0.5, 10_000, 1000, False, 0, False)
        ours = plyground.load_player("mcts:sims=10000", name, seed=0)
        compare(
            f"{name}, 10,000 simulations, OpenSpiel", midgames(name, plies, count), ours.act, openspiel_state, peer.step
        )


use_one_core()
main(othello_alphabeta, connect4_alphabeta, mcts)
