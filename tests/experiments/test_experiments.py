import re
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
from helpers import DATA, ROOT, model
from own_networks import plain

import plyground
from plyground.cli.experiment import _choices
from plyground.experiments import files as plot
from plyground.experiments.results import ArmResult, Comparison, Experiment, OpponentDifference, remarks
from plyground.training.run.monitor import COLUMNS

pytestmark = pytest.mark.slow

QUICK = (
    "experiment",
    "connect4",
    "--steps",
    3000,
    "--games",
    20,
    "--against",
    "random",
    "--jobs",
    1,
    "--set",
    "milestones=3",
    "--set",
    "score_games=10",
    "--out",
    "exp",
)


def test_an_experiment_from_the_command_line(cli, refused, tmp_path):
    (tmp_path / "=greedy.toml").write_text("epsilon = 0\nseed = 99\nminutes = 5")
    (tmp_path / "wild.toml").write_text("learning_rate = 1e6\ntable_rate = 1e6")
    words = (*QUICK, "--config", "=greedy.toml", "--config", "wild.toml", "--vary", "Trace=0,0.5")
    first = cli(*words, "--seeds", 1)
    assert "One seed is too few" in first.out and "diverged for seed 1" in first.out
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("exp/arm-*/seed-1/*")}
    result = cli(*words, "--seeds", 2, "--json").json
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert [arm["settings"] for arm in result["arms"]] == [
        {"config": c, "trace": t} for c in ("=greedy.toml", "wild.toml") for t in (0, 0.5)
    ]
    assert [arm["diverged"] for arm in result["arms"]] == [[], [], [1, 2], [1, 2]]
    for arm, comparison in zip(result["arms"][1:], result["comparisons"], strict=True):
        assert arm["interval"][0] < arm["mean"] == pytest.approx(np.mean(arm["scores"]))
        assert comparison["difference"] == pytest.approx(arm["mean"] - result["arms"][0]["mean"])
    alone = plyground.train("connect4", config="exp/arm-2/seed-2/config.toml", out="alone")
    assert (alone.seed, model("alone")) == (2, model("exp/arm-2/seed-2"))
    assert plyground.match("connect4", "alone", "random", 20).score == result["arms"][1]["scores"][1]

    results, curves = pandas.read_csv("exp/results.csv"), pandas.read_csv("exp/curves.csv")
    assert results["score"].tolist() == [score for arm in result["arms"] for score in arm["scores"]]
    assert results["diverged"].sum() == 4 and results["config"][0] == "'=greedy.toml" and results["trace"].max() == 0.5
    assert curves[curves["config"] != "wild.toml"]["steps"].tolist() == [1000, 2000, 3000] * 4
    assert (tmp_path / "exp/curves.png").read_bytes().startswith(b"\x89PNG")
    assert "too few to tell" in cli(*words, "--seeds", 2).out
    assert "differs in its number of games" in refused(*words[:4], "--games", 22, *words[6:])
    (tmp_path / "wild.toml").write_text("epsilon = 1")
    assert "differs in its arms" in refused(*words)


def test_an_arm_may_hold_a_module_and_hooks_and_a_stopped_experiment_resumes(tmp_path):
    calls = []

    def stop_once(row, player):
        calls.append(row["steps"])
        if len(calls) == 3:
            raise KeyboardInterrupt

    def run(out):
        arms = [{}, {"network": plain, "reward": lambda plies: plies.rewards / 2}]
        options = {"steps": 2000, "milestones": 2, "score_games": 2, "games": 20, "seeds": 1, "against": "first"}
        return plyground.experiment("connect4", config=arms, callback=stop_once, out=tmp_path / out, **options)

    with pytest.raises(KeyboardInterrupt):
        run("broken")
    resumed = run("broken")
    assert calls == [1000, 2000, 1000, 2000]
    assert [arm.scores for arm in resumed.arms] == [arm.scores for arm in run("whole").arms]
    assert model(tmp_path / "broken/arm-2/seed-1") == model(tmp_path / "whole/arm-2/seed-1")
    assert [arm.name for arm in resumed.arms] == ["defaults", "network=plain reward=<lambda>"]


def test_a_released_experiment_takes_more_seeds(tmp_path):
    shutil.unpack_archive(DATA / "experiment-v1.zip", tmp_path)
    before = pandas.read_csv(tmp_path / "results.csv")["score"].tolist()
    result = plyground.experiment(
        "tictactoe", {"trace": [0, 1]}, steps=200, milestones=1, seeds=2, games=10, against="random", out=tmp_path
    )
    assert [arm.scores[0] for arm in result.arms] == before and len(result.arms[1].scores) == 2


def test_each_opponent_is_shown_and_the_files_name_no_folder(cli, tmp_path, monkeypatch):
    private = tmp_path / "private"
    for name, text in {"a": "epsilon = 0", "b": "network = 'mlp'"}.items():
        (private / name).mkdir(parents=True)
        (private / name / "arm.toml").write_text(text)
    checkpoint = shutil.copy(ROOT / "checkpoints/tictactoe.safetensors", private / "net.safetensors")
    (tmp_path / "lowest.py").write_text(
        "class Bot:\n    def __init__(self, game): pass\n    def act(self, at): return at.legal_actions()[0]"
    )
    figures, draw = [], plot.curves_figure
    monkeypatch.setattr(plot, "curves_figure", lambda *given: figures.append(draw(*given)) or figures[-1])
    against = ["random", str(checkpoint), "py:lowest:Bot"]
    words = [
        "experiment",
        "tictactoe",
        "--steps",
        400,
        "--games",
        20,
        "--seeds",
        2,
        "--jobs",
        1,
        "--out",
        private / "exp",
    ]
    words += ["--set", "milestones=2", "--set", "score_games=10", "--opening-plies", 2]
    words += [
        "--vary",
        f"opponent={checkpoint}@2+self",
        "--config",
        private / "a/arm.toml",
        "--config",
        private / "b/arm.toml",
    ]
    words += [word for spec in against for word in ("--against", spec)]
    text, result = cli(*words).out, cli(*words, "--json").json

    first, second = result["arms"]
    for spec, one, other, compared in zip(
        against, first["opponents"], second["opponents"], result["comparisons"][0]["opponents"], strict=True
    ):
        assert one["opponent"] == compared["opponent"] == spec
        assert one["scores"] == [
            plyground.match("tictactoe", run, spec, 20, opening_plies=2).score for run in first["runs"]
        ]
        assert compared["difference"] == pytest.approx(other["mean"] - one["mean"])
        assert f"{one['mean']:.3f}" in text.partition(f"Against {spec}:")[2].splitlines()[3]
    assert second["defaults"]["width"] == 128 and "also differ in these defaults" in text

    results, curves = pandas.read_csv(private / "exp/results.csv"), pandas.read_csv(private / "exp/curves.csv")
    name = "config=arm.toml opponent=net.safetensors@2+self"
    assert results["arm"].unique().tolist() == [name, f"{name} (2)"]
    assert results["score_net.safetensors"][:2].tolist() == first["opponents"][1]["scores"]
    panels = figures[0].axes
    assert [axes.get_ylabel() for axes in panels] == [
        f"Score against {one}" for one in ("random", "net.safetensors", "py:lowest:Bot")
    ]
    for axes, column in zip(panels, ("score_random", "score_net.safetensors"), strict=False):
        assert axes.lines[0].get_ydata() == pytest.approx(curves[curves["arm"] == name].groupby("steps")[column].mean())
    assert panels[2].lines[0].get_ydata() == pytest.approx([first["opponents"][2]["mean"]])
    legend = "".join(entry.get_text() for entry in figures[0].legends[0].get_texts())
    assert "private" not in results.to_csv() + curves.to_csv() + legend


def test_a_difference_that_the_mean_hides_is_told():
    old = ArmResult("old", {}, [0.5] * 5, 0.5, (0.4, 0.6), [], [], {}, [])
    parts = [OpponentDifference("a", 0.2, (0.1, 0.3), True), OpponentDifference("b", -0.2, (-0.3, -0.1), True)]
    comparison = Comparison("new", "old", 0.0, (-0.1, 0.1), False, parts)
    lines = remarks(Experiment("tictactoe", ["a", "b"], 10, 5, "exp", [old], [comparison], None))
    assert lines[:2] == ["Against a, new is stronger than old.", "Against b, new is weaker than old."]


def test_varied_opponents_keep_their_commas_and_mix_with_a_plus():
    assert _choices(["opponent=self,self@1e+1+mcts:sims=5,c=2", "opponent=pool", "width=32; 64"]) == {
        "opponent": [["self"], ["self@1e+1", "mcts:sims=5,c=2"], ["pool"]],
        "width": ["32", "64"],
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vary", "trace=0,2"], "in the arm trace=2: trace must be"),
        (["--vary", "opponent=self,slef"], "unknown player"),
        (["--vary", "network=pattern,py:nowhere:Net"], "failed to import"),
        (["--vary", "width=32,40"], "multiple of 32"),
        (["--vary", "trase=0,1"], "did you mean 'trace'"),
        (["--vary", "trace"], "KEY=A,B"),
        (["--vary", "trace=0,0.0"], "same settings"),
        (["--vary", "seed=1,2"], "cannot vary"),
        (["--vary", "steps=1,2"], "both varied and set"),
        (["--vary", "trace=0,1", "--seeds", 5001], "10,002 runs"),
        (["--against", "runs/nowhere"], "no checkpoint"),
        (["--seeds", 0], "seeds must be"),
    ],
)
def test_a_bad_plan_is_refused_before_any_run(refused, tmp_path, flags, message):
    assert message in refused(*QUICK, *flags) and not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_left_alone(refused, tmp_path):
    (tmp_path / "exp").mkdir()
    (tmp_path / "exp/results.csv").write_text("precious")
    assert "holds other files" in refused(*QUICK) and (tmp_path / "exp/results.csv").read_text() == "precious"


def test_every_run_writes_the_documented_metrics(trained):
    table, page = pandas.read_csv(Path(trained.run, "metrics.csv")), (ROOT / "docs/formats.md").read_text()
    assert table["steps"].tolist() == [75_000, 150_000, 225_000, 300_000]
    assert all(re.search(rf"^\| [^|]*`{name}`[^|]* \|", page, re.MULTILINE) for name in COLUMNS)
    assert list(table) == [*COLUMNS, "score_random", "score_alphabeta:depth=4"]
    assert table["elo"][0] == 0 and table["elo"][3] > 50
