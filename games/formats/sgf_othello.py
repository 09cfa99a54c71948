"""What the properties of SGF and GGF mean at Othello."""

import itertools
import re

import numpy as np

from ...core.errors import PlygroundError
from ..game import Game
from ..position import Position, must_pass, play_written
from .notes import PassedOverError
from .othello import board_line, check_size
from .records import PlayedGame, result_of_lead
from .sgf import GIVES_UP, SETUP, Properties, facts_of, first_move, players_in, point_named, seat_of, set_up, stated_in

_PASSES = ("", "tt", "pa", "pass", "--")


def replay_othello(game: Game, properties: Properties) -> PlayedGame:
    facts = facts_of(properties, "Othello", "2", "othello", "reversi")
    size = facts.get("SZ") or re.sub(r"(?s)\D*(\d*).*", r"\1", facts.get("BO") or facts.get("TY", ""), count=1)
    check_size(game, size or "8", is_anti="a" in facts.get("TY", "").lower())
    first = first_move(properties)
    position = _start(game, properties[:first], properties[first:])
    number = 0
    result = ""
    for is_setup, group in itertools.groupby(properties[first:], lambda one: one[0] in (*SETUP, "PL")):
        if is_setup:
            _check_unchanged(position, list(group), number)
            continue
        for colour, value in (one for one in group if one[0] in ("B", "W")):
            word = value.partition("/")[0].strip().lower()
            number += 1
            if GIVES_UP.fullmatch(word):
                result = result or result_of_lead(1 if colour == "W" else -1)
            elif not (word in _PASSES and (result or position.is_over)):
                position = _play_othello(position, colour, word, number, is_given_up=bool(result))
    players = players_in(facts)
    return PlayedGame(position, players, result or stated_in(game, facts.get("RE", "")))


def _play_othello(position: Position, colour: str, word: str, number: int, is_given_up: bool) -> Position:
    game = position.game
    try:
        if is_given_up:
            raise PlygroundError("the game was already given up")
        action = game.parse_action("pass" if word in _PASSES else point_named(word))
        seat = position.to_move ^ (must_pass(position) and word not in _PASSES)
        if colour != "BW"[seat] and not position.is_over:
            raise PlygroundError(f"it is {game.seat_names[seat]}'s turn")
        return play_written(position, action)
    except PlygroundError as error:
        raise PlygroundError(f"move {number}: {error}") from None


def _start(game: Game, setup: Properties, moves: Properties) -> Position:
    """Discs of both colours give a whole board. Any other setup, such as a handicap, changes the usual one."""
    facts = dict(setup)
    usual = game.start().board()
    board = np.zeros_like(usual) if {"AB", "AW"} <= facts.keys() else usual
    seat = 0
    if "BO" in facts:
        line = "".join(facts["BO"].split()[1:]).upper().replace("*", "X")
        if not re.fullmatch(f"[-.XO]{{{usual.size}}}[XO]", line):
            raise PlygroundError(f"its BO is not {usual.size} of *, O and -, and then the side to move")
        board = np.reshape([(cell == "X") - (cell == "O") for cell in line[:-1]], usual.shape)
        seat = int(line[-1] == "O")
    elif moves and facts.keys() & SETUP:
        seat = seat_of(moves[0][0])
    board = set_up(game, board, setup)
    if "AE" in facts and not board[usual != 0].all():
        raise PassedOverError("its AE leaves a square of the centre empty, so it is not a game of Othello")
    cells = "".join("-XO"[cell] for cell in board.flat)
    return game.parse(board_line(game, cells, "XO"[seat_of(facts["PL"]) if "PL" in facts else seat]))


def _check_unchanged(position: Position, setup: Properties, number: int) -> None:
    """Some editors repeat the board or the turn in later nodes, which does no harm."""
    board = position.board()
    turn = dict(setup).get("PL")
    keeps_turn = turn is None or seat_of(turn) == position.to_move or must_pass(position) or position.is_over
    if (set_up(position.game, board, setup) != board).any() or not keeps_turn:
        raise PassedOverError(
            f"its {setup[0][0]} changes the position after move {number}, so it is not a game of Othello"
        )
