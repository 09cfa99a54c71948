import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, fake_engine, metrics, not_on_windows, random_game, resaved

import plyground
from plyground import PlygroundError, make_game
from plyground.agents.networks.checkpoint import shipped_path
from plyground.agents.networks.storage import prefixed, section, unpack
from plyground.evaluation.playing import GameTask, play_game
from plyground.games.formats.game_files import games_in_text, read_games
from plyground.games.formats.records import GameRecord, RecordWriter, record_line
from plyground.games.position import move_list, rewind, state_of
from plyground.training.boards import Boards
from plyground.training.run.state import _recount_quiet_plies
from plyground.training.settings import Config

WIPE_OUT = "e6 f4 e3 f6 g5 d6 e7 f5 c5"  # Black has every disc.


CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


def test_transcripts_and_records_however_they_are_saved(tmp_path):
    finals, path = [random_game(OTHELLO, seed)[-1] for seed in range(3)], tmp_path / "games"
    transcripts = "".join(
        move_list(OTHELLO, final.moves).replace("pass", "").replace(" ", "") + "\n" for final in finals
    )
    for text in (transcripts, *resaved(transcripts)):
        path.write_bytes(text.encode())
        assert [stored.final for stored in read_games(OTHELLO, path)] == finals
    released = list(read_games(OTHELLO, DATA / "games-v1.jsonl"))
    assert [(stored.players[0], stored.final.winner) for stored in released] == [
        ("alphabeta:depth=2", 0),
        ("random", 1),
    ]
    for text in resaved((DATA / "games-v1.jsonl").read_text()):
        path.write_bytes(text.encode())
        assert [stored.final for stored in read_games(OTHELLO, path)] == [stored.final for stored in released]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer format"),
        ({"result": "0-1"}, "the moves give 1-0"),
        ({"moves": 3}, "list of moves"),
    ],
)
def test_bad_records(tmp_path, refused, change, message):
    line = (DATA / "games-v1.jsonl").read_text().splitlines()[0]
    (tmp_path / "g.jsonl").write_text(f"{line}\n{json.dumps(json.loads(line) | change)}\n")
    error = refused("review", "othello", "g.jsonl", "--worst", 0, "--json")
    assert "g.jsonl, line 2" in error and message in error


def test_records_are_added_to_never_replaced(cli, tmp_path):
    for _ in range(2):
        cli("match", "tictactoe", "random", "first", "--games", 2, "--record", "games/g.jsonl")
    assert cli("review", "tictactoe", "games/g.jsonl", "--json").json["games"] == 4


@not_on_windows("has no setrlimit")
def test_a_full_disk_leaves_whole_records(tmp_path):
    import resource

    path, limits = tmp_path / "g.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    record = play_game(GameTask(make_game("tictactoe"), ("first", "first"), "", 0))
    with RecordWriter(path) as writer:
        writer.write(record)
        whole = path.read_bytes()
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) + 50, limits[1]))
        try:
            with pytest.raises(PlygroundError, match="cannot write"):
                writer.write(record)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == whole


@pytest.mark.parametrize("kept", [5, 90])
def test_games_after_a_torn_record_can_be_reviewed(cli, tmp_path, kept):
    (tmp_path / "g.jsonl").write_text((DATA / "games-v1.jsonl").read_text()[:kept])
    cli("match", "othello", "random", "first", "--games", 2, "--record", "g.jsonl")
    result = cli("review", "othello", "g.jsonl", "--worst", 0, "--json")
    assert result.json["games"] == 2 and "line 1: passed over" in result.err


def results(game, text, notes=None):
    return [one.result for one in games_in_text(game, "games.txt", text, notes)]


def test_records_and_pictures_name_no_folder_and_no_command(cli, tmp_path):
    players = (fake_engine(), "/home/ann/secret/best.safetensors")
    cli("match", "othello", fake_engine(), shipped_path(OTHELLO), "--games", 2, "--record", "new.jsonl")
    recorded = [json.loads(line)["players"] for line in (tmp_path / "new.jsonl").read_text().splitlines()]
    assert recorded == [["gtp", "othello.safetensors"], ["othello.safetensors", "gtp"]]
    (tmp_path / "old.jsonl").write_text(
        record_line(GameRecord("othello", players, 0, "", 0, tuple(WIPE_OUT.split()), 0))
    )
    cli("draw", "othello", "old.jsonl", "--out", "a.svg")
    assert "gtp (Black) - best.safetensors (White)" in (tmp_path / "a.svg").read_text()


def test_checkers_is_drawn_by_40_moves_each_with_no_capture_and_no_man_moved():
    game = make_game("checkers")
    board = np.zeros((8, 8), np.int8)
    board[[7, 7, 0, 0], [0, 6, 1, 7]] = [2, 1, -2, -1]  # Each side has a king and a man.
    position = game.position(board, 0, memory=(0, 0))

    def shuffled(position, plies):
        for name in (["4-8", "32-27", "8-4", "27-32"] * 20)[:plies]:
            position = position.play(game.parse_action(name))
        return position

    drawn = shuffled(position, 80)
    assert drawn.is_over and drawn.winner is None and not shuffled(position, 79).is_over
    position = shuffled(position, 76).play(game.parse_action("1-5")).play(game.parse_action("29-25"))
    assert not shuffled(position, 79).is_over and shuffled(position, 80).is_over


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """Checkers as commit 871e0db stored it, when 40 plies with no capture drew."""
    shutil.unpack_archive(DATA / "checkers-earlier-draw.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return make_game("checkers")


def test_records_of_the_earlier_draw_keep_it(earlier):
    stored = list(read_games(earlier, Path("games.jsonl")))
    assert [(one.lead, one.final.is_over) for one in stored] == [(0, False)] * 2
    record = json.loads(Path("games.jsonl").read_text().splitlines()[0])
    with pytest.raises(PlygroundError, match="the moves give unfinished"):
        results(earlier, json.dumps(record | {"moves": record["moves"][:-1]}))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["dqn", "alphazero", "data"])
def test_runs_of_the_earlier_draw_resume(earlier, run):
    header, _ = unpack(Path(run, "resume.safetensors"), "training state", 3)
    assert plyground.train(earlier, resume=run, steps=200).steps == 200
    assert all(
        before.items() - {("seconds", before["seconds"])} <= now.items()
        for before, now in zip(header["metrics"], metrics(run), strict=False)
    )


def test_a_board_that_the_earlier_draw_had_just_ended_begins_a_new_game(earlier):
    final = next(read_games(earlier, Path("games.jsonl"))).final
    boards = Boards(earlier, Config(seed=0, envs=1, opening_plies=0))

    def stored(position):
        ended = {"plies": [len(position.moves)], "result": [0], "to_move": [position.to_move]}
        ended |= {"states": state_of(position), "history": [position.moves]}
        return boards.state() | {name: np.array(values) for name, values in ended.items()}

    with pytest.raises(ValueError, match="does not follow"):
        boards.restore(stored(rewind(final, -1)))
    tensors = prefixed("actor", stored(final))
    _recount_quiet_plies(earlier, tensors)
    boards.restore(section(tensors, "actor"))
    assert (boards.states == state_of(earlier.start())).all()
    assert boards.play(np.array(earlier.start().legal_actions()[:1]), None).lengths.tolist() == [1]
