import numpy as np
import pytest
from helpers import ROOT, model, scalars

import plyground
from plyground import PlygroundError, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.training.learners import learner as learners

pytestmark = pytest.mark.slow


def test_a_short_run_beats_random_from_both_seats(trained):
    result = plyground.match("connect4", trained.checkpoint, "random", games=400, opening_plies=0)
    assert min(result.score_first, result.score_second) > 0.97 and trained.steps == 300_000
    assert plyground.match("connect4", trained.checkpoint, "alphabeta:depth=1").score > 0.7


@pytest.mark.parametrize(
    ("name", "steps", "opponent"), [("othello", 200_000, "alphabeta:depth=1"), ("fourline", 100_000, "random")]
)
def test_the_other_games_learn_too(tmp_path, name, steps, opponent):
    plyground.train(name, steps=10, seed=0, out=tmp_path / "untrained", threads=1)
    plyground.train(name, steps=steps, seed=0, out=tmp_path / "trained", threads=1)
    against_untrained, against_bot = plyground.evaluate(
        name, tmp_path / "trained", [tmp_path / "untrained", opponent], 100
    ).results
    assert against_untrained.score > 0.85 and against_bot.score > 0.7


def test_tensorboard_gets_the_curves(trained):
    curves = scalars(trained.run)
    for tag in (
        "train/loss",
        "train/exploration",
        "train/moves_per_second",
        "train/game_length",
        "score/random",
        "score/alphabeta",
    ):
        assert len(curves[tag]) >= 4 and curves[tag][-1].value > 0


def test_the_curriculum_deepens_only_as_the_agent_wins(tmp_path):
    def depths(name, **settings):
        frozen = {"learning_rate": 0, "table_rate": 0, "opening_plies": 0, "temperature": 0, "epsilon": 0}
        plyground.train(
            "connect4", opponent="curriculum", steps=40_000, out=tmp_path / name, seed=0, **frozen, **settings
        )
        return sorted({event.value for event in scalars(tmp_path / name)["train/curriculum_depth"]})

    assert depths("strong", init=ROOT / "checkpoints/connect4.safetensors") == [1, 2, 3]
    assert depths("untrained") == [1]


def test_the_same_seed_gives_the_same_bytes_on_any_threads_and_from_the_config(game, tmp_path):
    plyground.train(game, steps=5000, seed=3, threads=1, out=tmp_path / "a")
    plyground.train(game, config=tmp_path / "a/config.toml", threads=2, out=tmp_path / "b")
    plyground.train(game, steps=5000, seed=4, threads=1, out=tmp_path / "c")
    assert model(tmp_path / "a") == model(tmp_path / "b")
    assert not np.array_equal(*(read_checkpoint(tmp_path / name).tensors["hidden_bias"] for name in "ac"))


def test_stored_rows_keeps_the_largest_and_leaves_learning_alone(tmp_path):
    plyground.train("connect4", steps=3000, seed=0, out=tmp_path / "whole")
    plyground.train("connect4", steps=3000, seed=0, out=tmp_path / "cut", stored_rows=500)
    whole, cut = (
        read_checkpoint(snapshots_of(tmp_path / name)[3000]).network(make_game("connect4")).table.astype(int)
        for name in ("whole", "cut")
    )
    kept, sizes = cut.any(axis=1), (whole**2).sum(axis=1)
    assert kept.sum() == len(read_checkpoint(tmp_path / "cut").tensors["table"]) == 500
    assert (cut[kept] == whole[kept]).all() and sizes[kept].min() >= sizes[~kept].max() > 0


def test_a_run_is_never_overwritten(trained, refused):
    before = model(trained.run)
    assert "already holds a run" in refused("train", "connect4", "--steps", 100, "--out", trained.run)
    assert "keeps its seed" in refused("train", "connect4", "--resume", trained.run, "--seed", 9)
    assert "larger one" in refused("train", "connect4", "--resume", trained.run, "--steps", 9)
    assert "for connect4, not for othello" in refused("train", "othello", "--resume", trained.run)
    assert model(trained.run) == before


def test_fine_tuning_keeps_the_best_network(trained, tmp_path):
    settings = {"init": trained.run, "seed": 0, "threads": 1}
    plyground.train(
        "connect4", steps=3000, out=tmp_path / "gentle", table_rate=0.0001, learning_rate=0.00001, **settings
    )
    assert plyground.match("connect4", tmp_path / "gentle", "alphabeta:depth=1").score > 0.7
    with pytest.raises(PlygroundError, match=r"diverged.*last good checkpoint"):
        plyground.train("connect4", steps=100_000, out=tmp_path / "wild", table_rate=1e6, learning_rate=1e6, **settings)
    assert (read_checkpoint(tmp_path / "wild").tensors["table"] == read_checkpoint(trained.run).tensors["table"]).all()


def test_a_weaker_snapshot_does_not_replace_the_best(tmp_path, monkeypatch):
    def forget(self):
        self._frozen.table[:] = 0
        return self._frozen

    monkeypatch.setattr(learners.PatternLearner, "network", property(forget))
    plyground.train(
        "othello", init=ROOT / "checkpoints/othello.safetensors", steps=2000, seed=0, out=tmp_path, threads=1
    )
    assert read_checkpoint(tmp_path).header["steps"] == 0 and max(snapshots_of(tmp_path)) == 2000


def test_the_learner_for_gpus_learns_on_the_cpu(tmp_path):
    plyground.train("tictactoe", steps=20_000, seed=0, out=tmp_path, device="cpu:0", batch_size=256)
    assert plyground.match("tictactoe", tmp_path, "solver").score > 0.45


def test_a_stored_config_runs_no_program_unless_it_is_repeated(cli, refused, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sparring.py").write_text(
        "class Bot:\n def __init__(s, game): pass\n def act(s, p): return p.legal_actions()[0]"
    )
    (tmp_path / "c.toml").write_text('opponent = ["PY:sparring:Bot@2"]\nsteps = 500')
    assert "repeat it" in refused("train", "connect4", "--config", "c.toml")
    cli("train", "connect4", "--config", "c.toml", "--opponent", "py:sparring:Bot", "--out", "run")
    assert "repeat it" in refused("train", "connect4", "--resume", "run", "--steps", 900)
    cli("train", "connect4", "--resume", "run", "--steps", 900, "--opponent", "py:sparring:Bot")
