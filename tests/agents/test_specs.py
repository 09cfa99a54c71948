import shutil
import sys

import pytest

import plyground
from plyground import PlayerError, PlygroundError, load_player, make_game
from plyground.agents.specs import parse_spec

BOTS = """
class Last:
    def __init__(self, game): print("hello from the bot")
    def act(self, position): return position.legal_actions()[-1]
class Crash(Last):
    def act(self, position): raise KeyError("oops")
class Cheat(Last):
    def act(self, position): return 0
def nothing(game): return 3
"""


@pytest.mark.parametrize("text", ["AlphaBeta:Depth=4", " alpha-beta : depth = 4 ", "alphabeta:depth=4,"])
def test_specs_as_people_type_them(text):
    assert parse_spec(text) == ("alphabeta", {"depth": 4})


def test_path_comes_last_and_takes_the_rest():
    assert parse_spec("dqn:depth=2,path=Runs/a,b=c") == ("dqn", {"depth": 2, "path": "Runs/a,b=c"})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("alphabet:depth=2", "did you mean 'alphabeta'"),
        ("alphabeta:dept=2", "did you mean 'depth'"),
        ("alphabeta", "needs depth= or time="),
        ("alphabeta:4", "key=value"),
        ("alphabeta:depth=", "no value"),
        ("alphabeta:depth=2,time=1", "not both"),
        ("alphabeta:depth=2,depth=3", "twice"),
        ("alphabeta:depth=0", "from 1 to 128"),
        ("alphabeta:depth=2.5", "whole number"),
        ("alphabeta:depth=99999999999999999999", "whole number"),
        ("alphabeta:time=nan", "time must be"),
        ("alphabeta:depth=2,eval=mobility", "connect4 evaluation function"),
        ("minimax:time=1", "unknown minimax option"),
        ("minimax:depth=30", "limited to 12"),
        ("mcts", "needs sims= or time="),
        ("mcts:sims=5,c=-1", "c must be"),
        ("random:depth=1", "unknown random option"),
        ("dqn:solve=50", "solve must be"),
        ("runs/nowhere", "no checkpoint at"),
        ("gtp:anything", "for go, hex and othello"),
        ("py:only_a_module", "py:module:factory"),
        ("", "unknown player"),
    ],
)
def test_bad_specs(refused, spec, message):
    assert message in refused("match", "connect4", spec, "random")


@pytest.mark.slow
def test_a_built_in_name_wins_over_a_path(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(trained.checkpoint, "first")
    assert not hasattr(load_player("first", "connect4"), "analyze")
    assert hasattr(load_player("./first", "connect4"), "analyze")


def test_a_player_is_for_one_game():
    player = load_player("random", "othello")
    with pytest.raises(PlygroundError, match="othello"):
        player.act(make_game("connect4").start())
    with pytest.raises(PlygroundError, match="loaded for othello"):
        plyground.match("connect4", player, "random")


@pytest.mark.slow
def test_a_users_own_bot(cli, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_bots.py").write_text(BOTS)
    alone, spread = (
        cli("match", "connect4", "py:my_bots:Last", "random", "--games", 6, "--jobs", j, "--json") for j in (1, 2)
    )
    assert alone.json == spread.json and alone.json["games"] == 6
    position = make_game("connect4").parse("111111")
    with pytest.raises(PlayerError, match=r"py:my_bots:Crash failed to move in the position '1 1 1 1 1 1': KeyError"):
        load_player("py:my_bots:Crash", "connect4").act(position)
    with pytest.raises(PlayerError, match=r"py:my_bots:Cheat chose an illegal move in the position '1 1 1 1 1 1'"):
        load_player("py:my_bots:Cheat", "connect4").act(position)
    assert "no act method" in refused("match", "connect4", "py:my_bots:nothing", "random")
    assert "no function or class" in refused("match", "connect4", "py:my_bots:Missing", "random")
    assert "ModuleNotFoundError" in refused("match", "connect4", "py:no_such_module:Bot", "random")
