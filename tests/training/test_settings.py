import re
import shutil
import signal
import tomllib
from pathlib import Path

import pytest
from helpers import DATA, ROOT, after_rounds, resaved

from plyground import PlygroundError
from plyground.training.defaults import IN_WORDS, default_in_words, shown
from plyground.training.opponents import split_weight
from plyground.training.settings import SETTINGS, read_settings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--minutes", "0"], "minutes must be"),
        (["--minutes", "nan"], "minutes must be"),
        (["--steps", "-5"], "steps must be"),
        (["--seed", "-1"], "seed must be"),
        (["--threads", "0"], "threads must be"),
        (["--opponent", "slef"], "unknown player"),
        (["--opponent", "self@-1"], "weight"),
        (["--network", "cnv"], "did you mean 'conv'"),
        (["--device", "cuda:99"], "not available"),
        (["--device", "tpu"], "unknown device"),
        (["--set", "epsilom=0.1"], "did you mean 'epsilon'"),
        (["--set", "margin_scale=8"], "won by a margin"),
        (["--set", "optimizer=adam"], "for torch networks only"),
        (["--set", "score_against=human"], "built-in bots"),
        (["--network", "py:nowhere:Net"], "failed to import"),
        (["--set", "width=40"], "multiple of 32"),
        (["--set", "replay_rounds=1024", "--set", "envs=16384"], "replay_rounds"),
        (["--config", "missing.toml"], "cannot read"),
        (["--resume", "."], "no run to resume"),
        (["--init", "missing"], "no checkpoint"),
    ],
)
def test_bad_settings_leave_nothing_behind(refused, tmp_path, flags, message):
    assert message in refused("train", "connect4", *flags)
    assert not list(tmp_path.iterdir())


def test_config_files(tmp_path):
    for text in list(resaved('steps = 500\nNetwork = "mlp"\n'))[:4]:
        (tmp_path / "c.toml").write_bytes(text.encode())
        assert read_settings(tmp_path / "c.toml") == {"steps": 500, "network": "mlp"}
    for text, message in (("version = 2", "newer"), ("steps = [", "not valid TOML"), ("steps = true", "whole number")):
        (tmp_path / "c.toml").write_text(text)
        with pytest.raises(PlygroundError, match=message):
            read_settings(tmp_path / "c.toml")
    assert split_weight("runs/a@b@0.5") == ("runs/a@b", 0.5) and split_weight("runs/a@b") == ("runs/a@b", 1)


def test_the_manual_and_the_command_line_give_each_settings_own_help(cli):
    page = (ROOT / "docs/settings.md").read_text()
    rows = [(name, default_in_words(name), setting.metadata["help"]) for name, setting in SETTINGS.items()]
    assert re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \|$", page, re.MULTILINE) == rows
    shown = "".join(cli("train", "--help").out.split())
    assert [row for row in rows if "".join(f"{row[2]}[default:{row[1]}]".split()) not in shown] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["connect4", "othello"])
def test_the_help_and_a_dry_run_give_what_a_real_run_uses(cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr("plyground.training.sizes.core_count", lambda: 2)
    planned = cli("train", name, "--seed", 1, "--dry-run", "--json").json
    assert not list(tmp_path.iterdir())
    after_rounds(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    cli("train", name, "--seed", 1, "--out", "run", status=130)
    used = tomllib.loads(Path("run/config.toml").read_text())
    assert used == planned | {"version": 1}
    for setting in SETTINGS.keys() - IN_WORDS.keys() - {"game", "sims", "optimizer", "imitation", "dueling", "output"}:
        value = shown(read_settings("run/config.toml").get(setting))
        said = default_in_words(setting).removesuffix(" for every two workers")
        assert said == value or f"{value} at {name}" in said.split(", "), setting


def test_a_dry_run_says_where_each_value_came_from(cli, tmp_path):
    Path("mine.toml").write_text("trace = 0.5\nepsilon = 0.2\n")
    out = cli("train", "connect4", "--config", "mine.toml", "--set", "epsilon=0.1", "--steps", 9000, "--dry-run").out
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in out.splitlines()}
    assert lines["trace"] == "0.5 mine.toml" and lines["epsilon"] == "0.1 given"
    assert lines["learning_rate"] == "0.003 the default for the pattern network at Connect4"
    assert lines["envs"].startswith("16 fitted to") and lines["score_against"].startswith("random alphabeta:depth=4")
    assert "sims" not in lines and "sims" in lines["Not"]
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_a_dry_run_of_a_stored_run_changes_nothing(cli, tmp_path):
    shutil.unpack_archive(DATA / "run-v3.zip", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("train", "tictactoe", "--resume", ".", "--steps", 9000, "--dry-run", "--json").json["steps"] == 9000
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
