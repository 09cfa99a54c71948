"""Both ends of NBoard's protocol. The server's answers are held to the protocol's text, which comes with NTest."""

import io
import json
import re
import sys

import pytest
from helpers import MUST_PASS, PLYGROUND, command_text, late_position

import plyground
from plyground import PlayerError, load_player, make_game
from plyground.agents.engine.planning import Clock
from plyground.agents.protocols.nboard_client import ggf_of
from plyground.agents.protocols.nboard_server import NBoardServer
from plyground.agents.specs import public_name

pytestmark = pytest.mark.slow

OTHELLO = make_game("othello")
START = "8 ---------------------------O*------*O--------------------------- *"
PLAYED = "F5 F6 D3 C5 E6 F7 E7 F4"


def game_text(moves, clock="15:00", after=""):
    plies = "".join(f"{'BW'[ply % 2]}[{move}{after}]" for ply, move in enumerate(moves.split()))
    return f"(;GM[Othello]PC[NBoard]DT[2014-02-21 20:52:27 GMT]PB[./a b]PW[c]RE[?]TI[{clock}]TY[8]BO[{START}]{plies};)"


def answers(player, *lines):
    said = io.StringIO()
    player = load_player(player, OTHELLO, 0)
    NBoardServer(OTHELLO, player, "Test").serve(io.StringIO("".join(f"{line}\r\n" for line in lines)), said)
    return said.getvalue().splitlines()


def moves_in(lines):
    return [re.fullmatch(r"=== (\w\w)/(-?\d+\.\d+)?/\d+\.\d+", line)[1] for line in lines if line.startswith("===")]


def test_a_session_as_the_window_holds_it():
    said = answers("first", "nboard 2", f"set game {game_text(PLAYED)}", "set depth 6", "ping 1", "go", "learn")
    first = OTHELLO.action_name(OTHELLO.parse(PLAYED).legal_actions()[0]).upper()
    assert said[:2] == ["set myname Test", "pong 1"] and moves_in(said) == [first] and said[-1] == "learned"


def test_go_leaves_the_board_and_move_changes_it():
    said = answers("first", "go", "go", "move F5/1.00/2.5", "go", "move d6//", "move C3", "go")
    wanted = [OTHELLO.parse(line).legal_actions()[0] for line in ("", "", "f5", "f5 d6 c3")]
    assert moves_in(said) == [OTHELLO.action_name(action).upper() for action in wanted]


def test_a_pass_is_said_and_may_be_sent_or_left_out():
    game = f"set game {game_text(MUST_PASS.upper())}"
    assert moves_in(answers("first", game, "go")) == ["PA"]
    after = moves_in(answers("first", game, "move PA", "move H6", "go"))
    assert after == moves_in(answers("first", game, "move H6", "go")) != []


def test_what_it_does_not_know_is_ignored_and_what_is_wrong_is_never_played_on():
    assert answers("first", "frobnicate 3", "set contempt 100", "", "x" * 50_000, "ping 7", "quit", "go") == ["pong 7"]
    for wrong in ("move A1", "move", "set game (;GM[Othello]B[A1];)", "set game nonsense"):
        said = answers("first", wrong, "go", "ping 2")
        assert [line.split()[0] for line in said] == ["status", "status", "pong"]
    assert answers("first", "hint 1")[0].startswith("status hint: this player gives no values")


@pytest.mark.parametrize("spec", ["solver", "engine:nodes=200000"])
def test_hints_are_exact_leads_for_the_side_to_move(spec):
    position = late_position(OTHELLO, 4, 9)
    scores = load_player("solver", OTHELLO).analyze(position).action_values
    found = [line.split() for line in answers(spec, f"set game {ggf_of(position)}", "hint 2") if "search" in line]
    assert [float(words[2]) for words in found] == sorted(scores.values(), reverse=True)[:2]
    assert all(scores[OTHELLO.parse_action(words[1][:2])] == float(words[2]) and words[3] == "0" for words in found)
    assert found[0][4] == "100%"


def test_a_networks_values_are_given_in_discs_and_a_game_is_analysed_backwards():
    said = answers("dqn", "set game " + game_text("E6 F4 E3 F6 G5 D6 E7 F5 C5"), "analyze")
    assert [line.split()[:2] for line in said] == [["analysis", str(ply)] for ply in range(9, -1, -1)]
    assert [float(line.split()[2]) for line in said[:2]] == [-64, 64] and abs(float(said[-1].split()[2])) < 3


def test_the_engine_gets_what_is_left_of_its_clock(monkeypatch):
    engine, given = load_player("engine:nodes=1000", OTHELLO), []
    monkeypatch.setattr(engine, "set_clock", given.append)
    answers(engine, f"set game {game_text('F5 F6', '1:00//0:30', '//10')}", "go", "move E6/0.5/5", "move F4", "go")
    answers(engine, f"set game {game_text('F5', '0')}", "go")
    assert given == [Clock(50), Clock(45)]


def test_our_server_through_our_client_is_the_player_itself(tmp_path):
    def games(spec, name):
        board = "-" * 18 + "X" + "-" * 8 + "XX------XO" + "-" * 27 + " O"
        plyground.match(OTHELLO, spec, "random", 12, record=tmp_path / name)
        plyground.match(OTHELLO, spec, "first", 2, openings=[board], record=tmp_path / name)
        return [json.loads(line)["moves"] for line in (tmp_path / name).read_text().splitlines()]

    played = games(f"nboard:depth=3,{command_text(*PLYGROUND)} nboard first", "a")
    assert played == games("first", "b") and any("pass" in moves for moves in played)


ECHOING = """
import sys
for line in sys.stdin:
    print(line, end="", file=open(sys.argv[1], "a"), flush=True)
    print({"ping 1": "banner\\npong 1", "go": "status thinking\\n" + sys.argv[2]}.get(line.strip(), ""), flush=True)
"""


def engine_that_says(answer, folder, options=""):
    (folder / "echo.py").write_text(ECHOING)
    return f"nboard:{options}{command_text(sys.executable, folder / 'echo.py', folder / 'heard', answer)}"


@pytest.mark.parametrize("answer", ["=== C4", "=== c4/-1.14/0.30", "=== c4 -1.00 0.0"])  # the last as Edax writes it
def test_the_client_says_what_the_protocol_asks_in_its_order(answer, tmp_path):
    engine = load_player(engine_that_says(answer, tmp_path, "Depth = 7, "), OTHELLO)
    assert engine.act(OTHELLO.start()) == engine.act(OTHELLO.parse("f5 d6 c3 d3")) == OTHELLO.parse_action("c4")
    engine.close()
    heard = [line.partition(" (;")[0] for line in (tmp_path / "heard").read_text().splitlines()]
    assert (
        ", ".join(heard) == "nboard 2, set depth 7, ping 1, set game, go, move F5, move D6, move C3, move D3, go, quit"
    )


def test_mistakes_are_named(refused, tmp_path):
    with pytest.raises(PlayerError, match="illegal move 'A1/0/0'"):
        load_player(engine_that_says("=== A1/0/0", tmp_path), OTHELLO).act(OTHELLO.start())
    assert "needs a command" in refused("match", "othello", "nboard:depth=3", "random")
    assert "depth must be a whole number" in refused("match", "othello", "nboard:depth=deep,edax", "random")
    assert "othello only" in refused("match", "connect4", "nboard:edax", "random")
    assert "cannot be served" in refused("nboard", "human")
    assert public_name("nboard:depth=3,/home/me/edax -nboard") == "nboard"
