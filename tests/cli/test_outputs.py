"""No flag drops a value, and no output harms another file."""

import shutil

import pytest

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
