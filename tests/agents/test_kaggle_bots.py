"""`kaggle:FILE`, with Kaggle's own environment as the referee."""

import copy
import json
import random
import signal
import weakref

import gymnasium
import pytest
from helpers import not_on_windows

import plyground
from plyground import load_player, make_game
from plyground.agents import programs as kaggle_bot

pytestmark = pytest.mark.slow

LOGGING = """
import json
turns = []
def helper(obs, config): raise SystemExit
def my_agent(obs, config):
    turns.append(obs.step)
    with open("seen.jsonl", "a") as log:
        seen = {key: value for key, value in config.items() if key != "__raw_path__"}
        print(json.dumps([sorted(obs), obs["board"], obs.mark, turns, seen], sort_keys=True), file=log)
    return [c for c in range(config.columns) if not obs.board[c]][obs.step % 2 - 1]
"""


@pytest.mark.parametrize(
    ("name", "sizes"), [("connect4", {}), ("connect4:rows=7,columns=8", {"rows": 7, "columns": 8})]
)
def test_a_submission_sees_what_it_sees_on_kaggle(name, sizes, tmp_path, monkeypatch):
    kaggle = pytest.importorskip("kaggle_environments")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(LOGGING)
    kaggle.make("connectx", sizes).run(["mine.py", "mine.py"])
    theirs = (tmp_path / "seen.jsonl").read_text().splitlines()
    (tmp_path / "seen.jsonl").unlink()
    (tmp_path / "mine.py").write_bytes(b"\xef\xbb\xbf" + LOGGING.replace("\n", "\r\n").encode())
    plyground.match(name, "kaggle:mine.py", "kaggle:mine.py", games=2, opening_plies=0)
    assert list(map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines())) == 2 * list(
        map(json.loads, theirs)
    )


def test_our_own_export_plays_as_its_network_does(cli):
    game = make_game("connect4")
    cli("export", "connect4", "ours.py")
    exported, network = load_player("kaggle:ours.py", game), load_player("dqn", game)
    for moves in ("", "44", "4453", "121212"):
        view = network.analyze(game.parse(moves))
        assert view.action_values[exported.act(game.parse(moves))] == pytest.approx(view.value, abs=1e-5)


def test_its_random_draws_follow_from_the_seed_and_leave_ours_alone(cli, tmp_path):
    source = "from random import choice\ndef agent(o): return choice([c for c in range(7) if not o.board[c]])"
    (tmp_path / "dice.py").write_text(source)
    before = random.getstate()
    for name in "ab":
        cli("match", "connect4", "kaggle:dice.py", "first", "--games", 4, "--record", f"{name}.jsonl")
    games = [[json.loads(line)["moves"] for line in (tmp_path / f"{name}.jsonl").open()] for name in "ab"]
    assert games[0] == games[1] and random.getstate() == before


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("def agent(obs, config): return 3", "py:sent:agent", "kaggle:sent.py"),
        ("", "kaggle:absent.py", "none at"),
        ("x = 1", "kaggle:sent.py", "no function"),
        ("def agent(:", "kaggle:sent.py", "not Python"),
    ],
)
def test_a_bad_submission_gets_one_line(source, spec, message, refused, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sent.py").write_text(source)
    assert message in refused("match", "connect4", spec, "random")
    assert "connect4" in refused("match", "othello", "kaggle:sent.py", "random")


LEFTMOST = "def agent(obs, config): return obs.board.index(0) % 7"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import numpy\ndef agent(obs): return numpy.int64(3)", "NumPy integer"),
        ("def agent(obs): return 0", "full column"),
        ("def agent(obs): pass", "full column"),
        ("def agent(obs): return 7", "no column"),
        ("def agent(obs): return -1", "no column"),
        ("def agent(obs): return True", "no column"),
        ("def agent(obs): return '3'", "no column"),
        ("def agent(obs): return 6 // (4 - obs.step) % 7", "ZeroDivisionError"),
        ("import no_such_library\ndef agent(obs): return 3", "no_such_library"),
    ],
)
def test_it_forfeits_where_it_does_on_kaggle(source, cause, cli, tmp_path):
    kaggle = pytest.importorskip("kaggle_environments")
    (tmp_path / "sent.py").write_text(source)
    (tmp_path / "left.py").write_text(LEFTMOST)
    steps = kaggle.make("connectx").run(["sent.py", "left.py"])
    assert steps[-1][0].status in ("INVALID", "ERROR")
    said = cli("match", "connect4", "kaggle:sent.py", "first", "--games", 2, "--opening-plies", 0, "--record", "g")
    record = json.loads((tmp_path / "g").read_text().splitlines()[0])
    assert record["result"] == "0-1"
    assert record["moves"] == [str(step[ply % 2].action + 1) for ply, step in enumerate(steps[1:-1])]
    assert "kaggle:sent.py forfeits" in said.err and cause in said.err


@pytest.mark.parametrize(("load", "move", "plies"), [(0, 1.9, 19), (0, 21.9, 6), (0, 63, 0), (50, 13, 0), (50, 11, 2)])
def test_overage_time_lasts_one_game_and_pays_for_loading(load, move, plies, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(kaggle_bot, "spent", 0.0, raising=False)
    monkeypatch.setattr(kaggle_bot, "awake_time", lambda: kaggle_bot.spent)
    (tmp_path / "slow.py").write_text(
        f"from plyground.agents import programs\nprograms.spent += {load}\n"
        f"def agent(obs):\n    programs.spent += {move}\n    return obs.board.index(0)"
    )
    plyground.match("connect4", f"kaggle:{tmp_path}/slow.py", "first", 4, opening_plies=0, record=tmp_path / "g")
    assert [len(json.loads(line)["moves"]) for line in (tmp_path / "g").read_text().splitlines()[::2]] == [plies] * 2
    assert ("ran out of time" in caplog.text) == (plies < 19)


def test_what_a_game_loaded_is_freed_when_the_next_begins(tmp_path):
    (tmp_path / "sent.py").write_text("import numpy\nweights = numpy.zeros(3)\ndef agent(obs): return 3")
    game = make_game("connect4")
    player = load_player(f"kaggle:{tmp_path}/sent.py", game)
    player.act(game.start())
    weights = weakref.ref(player._agent.__globals__["weights"])
    copy.copy(player).reset(0)
    assert weights() is not None
    player.reset(0)
    assert weights() is None


@not_on_windows("has no timer that interrupts")
def test_an_agent_that_never_answers_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(kaggle_bot, "ACT_SECONDS", 0.01)
    monkeypatch.setattr(kaggle_bot, "OVERAGE_SECONDS", 0.01)
    (tmp_path / "endless.py").write_text("def agent(obs):\n    while True: pass")
    handler = signal.getsignal(signal.SIGALRM)
    assert plyground.match("connect4", f"kaggle:{tmp_path}/endless.py", "first", 2).losses == 2
    assert signal.getsignal(signal.SIGALRM) is handler


def test_environments_and_training_run_the_file_once_a_game_and_count_forfeits(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sent.py").write_text(
        "steps = []\n"
        "def agent(obs):\n"
        "    steps.append(obs.step)\n"
        "    with open('log', 'a') as log: print(len(steps), obs.step // 2 + 1, file=log)\n"
        "    return [0, 1, None, 'none'][len(steps) - 1]"
    )
    envs = gymnasium.make_vec("plyground/Connect4-v1", 3, opponent="kaggle:sent.py", seat="first")
    envs.reset(seed=0)
    assert [envs.step([column] * 3)[1].tolist() for column in (5, 6, 5, 6)] == [[0] * 3] * 3 + [[1] * 3]
    assert caplog.text.count("forfeits") == 1
    settings = {"envs": 4, "round_length": 4, "opening_plies": 0, "score_games": 2}
    plyground.train("connect4", opponent="kaggle:sent.py", steps=200, out="run", **settings)
    assert plyground.train("connect4", resume="run", opponent="kaggle:sent.py", steps=300).steps == 300
    assert caplog.text.count("forfeits") == 3
    counts = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    assert len(counts) > 100 and all(own == real <= "4" for own, real in counts)
