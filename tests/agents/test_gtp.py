import io
import json
import os
import shutil

import gymnasium
import pytest
from helpers import MUST_PASS, PLYGROUND, command_text, fake_engine, is_running

import plyground
from plyground import load_player, make_game
from plyground.agents.protocols.gtp_server import GtpServer
from plyground.agents.protocols.outside import command_words
from plyground.games.formats.game_files import read_games

pytestmark = pytest.mark.slow

OTHELLO = make_game("othello")
GRHINO = shutil.which("gtp-rhino", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")


def games_of(spec, path, games):
    plyground.match(OTHELLO, spec, "random", games=games, record=path)
    return [json.loads(line)["moves"] for line in path.read_text().splitlines()]


def test_an_outside_engine_plays_through_passes(tmp_path):
    games = games_of(fake_engine(), tmp_path / "a", 12)
    assert games == games_of("first", tmp_path / "b", 12) and any("pass" in moves for moves in games)


def test_our_server_through_our_client_is_the_player_itself(tmp_path):
    spec = "mcts:sims=2"
    games = games_of(f"gtp:{command_text(*PLYGROUND)} gtp {spec}", tmp_path / "a", 20)
    assert games == games_of(spec, tmp_path / "b", 20) and any("pass" in moves for moves in games)


@pytest.mark.parametrize(
    ("fault", "jobs", "message"),
    [
        ("die", 1, "out of coffee"),
        ("hang", 1, "did not answer"),
        ("illegal", 1, "illegal move 'd4' in the position"),
        ("refuse", 1, "not today"),
        ("hang", 2, "did not answer"),
    ],
)
def test_a_failing_engine(refused, tmp_path, monkeypatch, fault, jobs, message):
    monkeypatch.setenv("PLYGROUND_GTP_TIMEOUT", "2")
    assert message in refused(
        "match", "othello", fake_engine(fault, 70, tmp_path / "pids"), "random", "--record", "g.jsonl", "--jobs", jobs
    )
    assert len(list(read_games(OTHELLO, tmp_path / "g.jsonl"))) >= 2
    assert not any(is_running(int(pid)) for pid in (tmp_path / "pids").read_text().splitlines() if pid.isdigit())


def test_an_engine_that_resigns_loses_that_game(cli):
    result = cli("match", "othello", fake_engine("resign", 5), "random", "--games", 4, "--record", "g", "--json").json
    assert (result["losses"], result["games"]) == (4, 4)
    reviews = cli("review", "othello", "g", "--worst", 0, "--json").json["reviews"]
    assert [review["result"] for review in reviews] == ["0-1", "1-0"] * 2
    assert "Black resigns, so White wins" in cli("play", "othello", fake_engine("resign", 1), "first").out


def test_a_resignation_ends_an_environments_game_and_no_run(tmp_path):
    spec = fake_engine("resign", 0)
    env, envs = (
        make("plyground/Othello-v1", opponent=spec, seat="first") for make in (gymnasium.make, gymnasium.make_vec)
    )
    env.reset(), envs.reset()
    single, vector = env.step(19), envs.step([19])
    assert single[1:3] == (1, True) == (vector[1][0], vector[2][0]) and (single[0] == vector[0][0]).all()
    env.close(), envs.close()
    assert plyground.train("othello", opponent=spec, steps=40, envs=2, out=tmp_path).steps == 40


def test_an_engines_command_as_windows_writes_it():
    command = r""""C:\Program Files\Bob's\engine.exe" -book D:\a#b --name="x y" """
    assert command_words(command, posix=False) == [
        r"C:\Program Files\Bob's\engine.exe",
        "-book",
        r"D:\a#b",
        "--name=x y",
    ]


def test_engines_are_closed_after_a_match(tmp_path):
    plyground.match(OTHELLO, fake_engine("die", 10**6, tmp_path / "pids"), "random", games=4, jobs=2)
    assert not any(is_running(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_a_missing_engine(refused):
    assert "cannot start" in refused("match", "othello", "gtp:no-such-engine; touch x", "random")
    assert "needs a command" in refused("match", "othello", "gtp:", "random")


@pytest.mark.skipif(GRHINO is None, reason="GRhino is not installed")
def test_grhino_agrees_on_the_result():
    engine, other, passes = load_player(f"gtp:{GRHINO} -b 0 -l 1", OTHELLO), load_player("random", OTHELLO, 0), 0
    for number in range(6):
        position = OTHELLO.start()
        while not position.is_over:
            position = position.play((engine, other)[(position.to_move + number) % 2].act(position))
        engine.show(position)
        assert engine.command("final_score")[0] == {0: "B", 1: "W", None: "0"}[position.winner]
        passes += 64 in position.moves
    engine.close()
    assert passes


def test_the_server_speaks_gtp():
    opening = [f"play {'bw'[ply % 2]} {move}" for ply, move in enumerate(MUST_PASS.split())]
    script = [
        ("7 protocol_version\r", "=7 2"),
        ("known_command genmove # a comment", "= true"),
        ("boardsize 19", "? unacceptable size"),
        ("time_settings 300 0 0", "= "),
        ("time_left black 299 0", "= "),
        ("time_left black soon 0", "? syntax error"),
        ("frobnicate", "? unknown command"),
        ("play black", "? syntax error"),
        ("play black a1", "? illegal move"),
        ("play white f5", "? illegal move"),
        ("undo", "? cannot undo"),
        ("x" * 10_000, "? line too long"),
        ("\n\tGENMOVE Black", "= d3"),
        ("clear_board", "= "),
        *((line, "= ") for line in opening),
        ("genmove black", "= pass"),
        ("undo", "= "),
        ("play white h6", "= "),
        ("final_score", "? cannot score"),
        ("clear_board", "= "),
        *(
            (f"play {'bw'[ply % 2]} {move}", "= ")
            for ply, move in enumerate(["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"])
        ),
        ("final_score", "= B+64"),
        ("quit", "= "),
    ]
    answers = io.StringIO()
    commands = io.StringIO("".join(f"{line}\n" for line, _ in script) + "name\n")
    GtpServer(OTHELLO, load_player("first", OTHELLO), "test", "1").serve(commands, answers)
    assert answers.getvalue() == "".join(f"{answer}\n\n" for _, answer in script)
