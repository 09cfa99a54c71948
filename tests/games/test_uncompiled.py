"""Rules that run as plain Python."""

import pickle
import re

import numpy as np
import pytest
from helpers import ROOT, random_game, states_of

import plyground
from plyground import PlygroundError, check, define_game, make_game
from plyground.agents.networks.inputs import planes_of
from plyground.games.defined.rules import EVALUATE, ask_of_each

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]


class Noughts:
    def legal(self, board, player):
        return np.flatnonzero(board == 0)

    def play(self, board, player, action):
        board.flat[action] = player

    def winner(self, board, player):
        lines = [*board, *board.T, board.diagonal(), board[::-1].diagonal()]
        return next((line[0] for line in lines if abs(line.sum()) == 3), None if 0 in board else 0)


def noughts(rules, **options):
    return define_game("noughts", 3, 3, rules.legal, rules.play, rules.winner, **options)


@pytest.mark.parametrize(("name", "sizes"), [("checkers", ()), ("go", (5, 2.0))])
def test_every_answer_is_that_of_the_compiled_rules(name, sizes):
    source, scope = (ROOT / f"games/library/{name}.py").read_text(encoding="utf-8"), {}
    exec(re.sub(r"from \.\.[\w.]+ import", "from plyground import", source), scope)
    scope["define_game"] = lambda *given, **options: define_game(*given, **options, compiled=False)
    plain, compiled = scope["make"](*sizes), make_game("go:size=5,komi=2" if sizes else name)
    for seed in range(3):
        states = states_of(random_game(plain, seed))
        assert (states == states_of(random_game(compiled, seed))).all()
        assert (planes_of(plain, states) == planes_of(compiled, states)).all()
        assert (ask_of_each(plain.rules, EVALUATE, states) == ask_of_each(compiled.rules, EVALUATE, states)).all()
        assert (plain.definition.margins(states) == compiled.definition.margins(states)).all()


def test_a_class_is_searched_trained_and_pickled(tmp_path):
    game = noughts(Noughts(), compiled=False)
    assert check(game, 20).games == 20 and pickle.loads(pickle.dumps(game)) is game
    ours, known = (
        plyground.load_player("solver", one).analyze(one.parse("a1 b1")) for one in (game, make_game("tictactoe"))
    )
    assert {a: np.sign(v) for a, v in ours.action_values.items()} == {
        a: np.sign(v) for a, v in known.action_values.items()
    }
    run = plyground.train(game, steps=3000, seed=0, milestones=1, out=tmp_path / "run")
    assert plyground.match(game, run, "random", 60).score > 0.65


def test_a_compile_error_and_an_unknown_game_name_the_way_out():
    rules = Noughts()
    for attempt in (
        lambda: noughts(rules),
        lambda: define_game(
            "a", 3, 3, lambda board, player: rules.legal(board, player), lambda b, p, a: None, lambda b, p: None
        ),
        lambda: make_game("chess"),
    ):
        with pytest.raises(PlygroundError, match="compiled=False") as raised:
            attempt()
    assert "kalah" in str(raised.value)


def test_a_failure_gives_its_line_and_ctrl_c_gets_through():
    class Failing(Noughts):
        error = ValueError("no such piece")

        def play(self, board, player, action):
            raise self.error

    game = noughts(Failing(), compiled=False)
    with pytest.raises(
        PlygroundError, match=r"test_uncompiled.py, line \d+ .*: ValueError: no such piece, on the board"
    ):
        game.start().play(0)
    Failing.error = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        game.start().play(0)


def test_a_margin_must_agree_with_the_winner():
    with pytest.raises(PlygroundError, match="its sign must agree"):
        check(noughts(Noughts(), margin=lambda board, player: 1, compiled=False), 10)


def test_the_manuals_class_plays(monkeypatch):
    monkeypatch.chdir(ROOT)
    game = make_game("py:examples.wrapped_class:GAME")
    assert check(game, 10).games == 10
    assert [game.parse(moves).winner for moves in ("a1 a2 b1 b2 c1 c2 d1", "e5 a1 c3 a2 e3 a3 c5 a4")] == [0, 1]
