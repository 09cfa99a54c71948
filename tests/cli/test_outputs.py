"""No flag drops a value, and no output harms another file."""

import os
import resource
import shutil
import stat

import pytest
from helpers import DATA

from plyground import PlygroundError, make_game
from plyground.core.files import write_whole
from plyground.core.machine import core_count
from plyground.evaluation.playing import GameTask, play_game
from plyground.games.formats.records import RecordWriter

QUICK = ("tournament", "tictactoe", "random", "first", "--games", 2)


@pytest.mark.slow
def test_every_runs_snapshots_are_rated(cli, trained, tmp_path):
    shutil.copytree(trained.run, tmp_path / "other")
    out = cli(
        "tournament", "connect4", "--snapshots", trained.run, "--snapshots", "other", "--games", 2, "--plot", "c.svg"
    ).out
    assert out.count("step-") == 8 and "other" in (tmp_path / "c.svg").read_text()


def test_a_repeated_flag_says_which_value_counts(cli):
    result = cli(*QUICK, "--games=4", "--json")
    assert result.json["matches"][0]["games"] == 4 and "--games is given more than once, and only '4'" in result.err
    assert (
        "more than once" not in cli("evaluate", "tictactoe", "first", "--against", "first", "--against", "random").err
    )
    said = cli("train", "connect4", "--steps", 50, "--set", "trace=0", "--set", "TRACE=1", "--set", "steps=60").err
    assert "trace is given more than once" in said and "steps is given more than once, and only 50" in said


@pytest.mark.slow
def test_an_output_replaces_only_a_file_of_its_own_kind(cli, refused, tmp_path, trained):
    for _ in range(2):
        cli(*QUICK, "--record", "g.jsonl", "--csv", "t.csv", "--plot", "t.svg")
    (tmp_path / "notes.png").write_text("A plyground-game is one line.")
    shutil.copy(trained.checkpoint, tmp_path / "net.py")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for flag, name in (("--csv", "g.jsonl"), ("--csv", "t.svg"), ("--plot", "notes.png"), ("--record", "notes.png")):
        assert f"{name} exists" in refused(*QUICK, flag, name)
    assert "of their own" in refused(*QUICK, "--csv", "new", "--record", "./new")
    assert "not replaced" in refused("export", "connect4", "net.py", "--force")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_full_disk_leaves_whole_records(tmp_path):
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


def test_a_save_outlasts_a_reader_and_a_folder_that_cannot_be_synced(tmp_path, monkeypatch):
    replace, fsync, refusals = os.replace, os.fsync, [PermissionError(13, "in use")] * 2

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(22, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(os, "fsync", files_only)
    write_whole(tmp_path / "model", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_cores_are_counted_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda count: 1)
    assert core_count() == 1
