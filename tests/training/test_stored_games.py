"""`train --data`: learning from files of games."""

import json
import logging
import re
import shutil
import signal
import struct
from pathlib import Path

import numpy as np
import own_networks
import pytest
from helpers import DATA, ROOT, make_config, metrics, model, random_game, resaved, scalars, states_of

import plyground
from plyground import PlygroundError, make_game
from plyground.agents.networks.checkpoint import read_checkpoint
from plyground.agents.networks.kinds import KINDS
from plyground.evaluation.stored_games import load_games, sources_of
from plyground.games.formats.game_files import read_games
from plyground.games.formats.othello import black_score
from plyground.games.histories import Histories
from plyground.games.position import position_at
from plyground.training.hooks import NO_HOOKS
from plyground.training.loop import Loop
from plyground.training.stored import FromGames, Playback, Step

GAME = make_game("tictactoe")
BRIEF = {"seed": 1, "milestones": 1, "score_games": 2, "score_against": "random", "threads": 1}
WORDS = ("--steps", 600, "--set", "milestones=1", "--set", "score_against=random", "--seed", 1)
NETWORKS = {
    "pattern": {},
    "value-mlp": {"network": "value-mlp"},
    "mlp": {"network": "mlp"},
    "policy-mlp": {"algorithm": "alphazero"},
}


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """Perfect play, after two random plies."""
    path = tmp_path_factory.mktemp("games") / "games.npz"
    return plyground.dataset(GAME, path, 1500, player="solver", opening_plies=2).path


def stored_steps(histories, game=GAME, envs=8, plies=40, **settings):
    config = make_config(game, {"data": ("a",), "envs": envs, "seed": 0} | settings)
    playback = Playback(game, histories, config)
    return config, Step(*map(np.stack, zip(*(playback.step() for _ in range(plies)), strict=True)))


def lesson(game, finals, network="pattern", **settings):
    histories = Histories.of(game, finals)
    config, steps = stored_steps(histories, game, **settings)
    made = KINDS[network].fresh(game, 32, 0)
    return made, steps, FromGames(made, config, histories, NO_HOOKS).targets(made, steps, 0).plies


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_every_kind_of_network_learns_to_play_from_good_games(name, games, tmp_path):
    sizes = {"steps": 40_000, "batch_size": 256, "reuse": 2, "envs": 64}
    run = plyground.train(GAME, data=games, out=tmp_path / "run", **BRIEF, **NETWORKS[name], **sizes)
    assert plyground.match(GAME, run.checkpoint, "solver", 200, opening_plies=2).score > 0.33  # Untrained, it is 0.2.


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"workers": 4},
        NETWORKS["mlp"],
        NETWORKS["policy-mlp"],
        {"algorithm": "alphazero", "network": "resnet", "width": 4},
        {"network": own_networks.Regularised, "reward": lambda plies: plies.rewards + 0.01 * (plies.actions == 4)},
    ],
    ids=["pattern", "mlp", "policy-mlp", "resnet", "own"],
)
def test_a_stopped_run_resumes_exactly(options, games, tmp_path, monkeypatch):
    options = BRIEF | options | {"steps": 3000, "envs": 16, "batch_size": 128, "replay_rounds": 2, "milestones": 2}
    whole, play_round = plyground.train(GAME, data=games, out=tmp_path / "a", **options), Loop.play_round

    def stopping(self, *arguments):
        if self.steps == 7 * 256:
            signal.raise_signal(signal.SIGINT)
        return play_round(self, *arguments)

    monkeypatch.setattr(Loop, "play_round", stopping)
    with pytest.raises(KeyboardInterrupt):
        plyground.train(GAME, data=games, out=tmp_path / "b", **options)
    code = {name: value for name, value in options.items() if callable(value)}
    assert plyground.train(GAME, resume=tmp_path / "b", threads=2, **code).steps == whole.steps == 3000
    assert model(tmp_path / "a") == model(tmp_path / "b") and metrics(tmp_path / "a") == metrics(tmp_path / "b")


def test_a_run_follows_its_files_and_refuses_changed_ones(cli, refused, tmp_path, monkeypatch):
    Path("a.txt").write_text("a1 a2 b1 b2 c1\n"), Path("b.txt").write_text("b2 a1\n")
    cli("train", "tictactoe", "--data", "a.txt", "--data", "b.txt", "--out", "run", *WORDS)
    state, resume = Path("run/resume.safetensors").read_bytes(), ("train", "tictactoe", "--resume", tmp_path / "run")
    Path("b.txt").write_text("b2 a2\n")
    assert "b.txt has changed since the run began" in refused(*resume)
    Path("b.txt").rename("c.txt")
    assert "say where with --data" in refused(*resume)
    assert "c.txt differs from the run's" in refused(*resume, "--data", "a.txt", "--data", "c.txt")
    assert "2 files, not 1" in refused(*resume, "--data", "a.txt")
    assert Path("run/resume.safetensors").read_bytes() == state
    Path("c.txt").write_text("b2 a1\n")
    cli(*resume, "--data", "a.txt", "--data", "c.txt", "--steps", 900)
    monkeypatch.chdir("run")
    assert cli(*resume, "--steps", 70_000, "--json").json["steps"] == 70_000  # That brings more boards too.
    assert scalars(".")["train/passes"][-1].value > 5000


@pytest.mark.parametrize("name", ["pattern", pytest.param("policy-mlp", marks=pytest.mark.slow)])
def test_self_play_carries_on_from_it(name, games, tmp_path):
    first = plyground.train(GAME, data=games, steps=600, out=tmp_path / "a", **BRIEF, **NETWORKS[name])
    second = plyground.train(GAME, init=first.run, steps=600, out=tmp_path / "b", **BRIEF)
    before, after = (read_checkpoint(run.checkpoint).header["config"] for run in (first, second))
    assert before["data"] == ["games.npz"] and not {"data", "imitation"} & after.keys()
    assert (after["algorithm"], after["network"]) == (before["algorithm"], name)
    with pytest.raises(PlygroundError, match="keeps its data"):
        plyground.train(GAME, resume=second.run, data=games)


def test_a_runs_config_repeats_it(games, tmp_path, caplog):
    plyground.train(GAME, data=games, steps=600, out=tmp_path / "a", **BRIEF)
    with caplog.at_level(logging.WARNING, "plyground"):
        plyground.train(GAME, config=tmp_path / "a/config.toml", out=tmp_path / "b")
    assert model(tmp_path / "a") == model(tmp_path / "b") and not caplog.records


def test_a_stored_run_still_resumes(tmp_path, monkeypatch):
    shutil.unpack_archive(DATA / "run-v3-data.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert plyground.train(GAME, resume="run", steps=900).steps == 900


@pytest.mark.slow
def test_the_manuals_example_turns_a_wthor_file_into_a_player(tmp_path, monkeypatch, capsys):
    """It needs a file, so its block is marked `py`, which the test of all other examples leaves out."""
    monkeypatch.chdir(tmp_path)
    game = make_game("othello")
    plyground.dataset(game, "games.npz", 300, player="dqn", opening_plies=8)
    records = [
        struct.pack("<6xBx60s", black_score(final), bytes(11 + 10 * (a // 8) + a % 8 for a in final.moves if a < 64))
        for final in (one.final for one in read_games(game, Path("games.npz")))
    ]
    Path("WTH_2023.wtb").write_bytes(struct.pack("<4xI8x", len(records)) + b"".join(records))
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/data.md").read_text(), re.DOTALL)
    exec(example, {})
    assert float(capsys.readouterr().out) > 0.85


def test_repeats_count_once_however_the_file_is_saved(tmp_path, capsys):
    text, path = "a1 a2 b1 b2 c1\nb2 a1\na1 a2 b1 b2 c1\nb2 a1\nb2 a1 c3\n", tmp_path / "a.txt"
    for saved in (text, *resaved(text)):
        path.write_text(saved, "utf-8", newline="")
        found = load_games(GAME, sources_of([path]), progress=True)
        assert found.lengths.tolist() == [5, 2, 3] and np.array_equal(found.results, [1, np.nan, np.nan], True)
        assert "3, with 10 plies. Unfinished: 2. Left out: 2 repeated." in capsys.readouterr().err


def test_each_pass_plays_every_game_once_in_a_new_order():
    finals = [random_game(GAME, seed)[-1] for seed in range(12)]
    _, steps = stored_steps(Histories.of(GAME, [(final, 0) for final in finals]), envs=1, plies=300)
    played = [tuple(moves) for moves in np.split(steps.actions[:, 0], 1 + np.flatnonzero(steps.is_last))]
    assert sorted(played[12:24]) == sorted(played[24:36]) == sorted(final.moves for final in finals)
    assert played[12:24] != played[24:36]


@pytest.mark.parametrize("name", ["othello", "kalah"])
def test_at_a_trace_of_one_each_target_is_the_movers_result(name):
    """Othello has passes, and at Kalah a mover may go again."""
    game = make_game(name)
    positions = random_game(game, 3)
    final, size = positions[-1], len(positions) - 1
    settings = {"trace": 1.0, "imitation": 0.0, "margin_scale": 0.0, "envs": 1, "plies": 3 * size}
    _, steps, plies = lesson(game, [(final, 1 - 2 * final.winner)], **settings)
    whole = plies[1 + steps.is_last.argmax() :][:size]
    assert np.array_equal(whole["state"], states_of(positions[:-1]))
    assert whole["target"] == pytest.approx([1 if one.to_move == final.winner else -1 for one in positions[:-1]])


def test_a_resigned_game_has_its_stated_result_and_an_unfinished_one_has_none(tmp_path):
    game, settings = make_game("othello"), {"trace": 1.0, "imitation": 0.0, "envs": 1, "plies": 9}
    record = {"format": "plyground-game", "version": 1, "game": "othello", "players": ["a", "b"], "resigned": True}
    (tmp_path / "a.jsonl").write_text(json.dumps(record | {"moves": ["f5", "d6", "c3"], "result": "1-0"}))
    final, (lead,) = game.parse("f5 d6 c3"), load_games(game, sources_of([tmp_path / "a.jsonl"]), False).results
    _, steps, plies = lesson(game, [(final, lead)], **settings)
    assert plies["target"][1 + steps.is_last.argmax() :][:3] == pytest.approx([1, -1, 1])
    network, steps, plies = lesson(game, [(final, np.nan)], **settings)
    estimate = network.legal_values(states_of([game.parse("f5 d6")])).by_action(0)[game.parse_action("c3")]
    assert plies["target"][1 + steps.is_last.argmax() :][:3] == pytest.approx([estimate, -estimate, estimate], abs=1e-6)


def whole_games(game, path, network, **settings):
    """The targets of the file's one game, as the network learns them from its start to its end."""
    games = load_games(game, sources_of([path]), False)
    size = len(games.actions)
    config, steps = stored_steps(games, game, envs=1, plies=2 * size + 1, trace=1.0, imitation=0.0, **settings)
    steps = Step(*(values[1 + steps.is_last.argmax() :][:size] for values in steps))
    made = KINDS[network].fresh(game, 32, 0)
    return made, steps, FromGames(made, config, games, NO_HOOKS).targets(made, steps, 0).plies


@pytest.mark.parametrize("network", NETWORKS)
def test_a_stated_result_is_learned_and_not_the_finished_boards(network, tmp_path):
    game, path = make_game("othello"), tmp_path / "a.ggf"
    final = game.parse("e6 f4 e3 f6 g5 d6 e7 f5 c5")  # Black takes every disc.
    moves = "".join(f"{'BW'[ply % 2]}[{game.action_names[action]}]" for ply, action in enumerate(final.moves))
    for stated, lead in (("-64.000:t", -1), ("+64.000", np.tanh(64 / 16))):
        path.write_text(f"(;GM[Othello]RE[{stated}]TY[8]{moves};)")
        for file in (path, plyground.dataset(game, tmp_path / "a.npz", files=path, force=True).path):
            assert whole_games(game, file, network)[2]["target"] == pytest.approx(lead * (-1) ** np.arange(9), abs=1e-5)


@pytest.mark.parametrize("network", ["pattern", "policy-mlp"])
def test_a_finished_board_with_no_result_teaches_no_winner(network):
    final = GAME.parse("a1 a2 b1 b2 c1")
    _, steps, plies = lesson(GAME, [(final, np.nan)], network, envs=5, plies=10, trace=1.0, imitation=0.0)
    assert steps.is_over[1:].any() and np.abs(plies["target"]).max() < 0.5  # A new network's values are near 0.
    assert len(plies) == steps.actions.size - steps.is_over[0].sum()


@pytest.mark.parametrize("network", NETWORKS)
def test_labels_are_learned_in_place_of_the_result(network, tmp_path):
    """The second player wins this game, since the first throws a win away."""
    (tmp_path / "a.txt").write_text("b2 b1 b3 a1 a3 c1")
    path = plyground.dataset(GAME, tmp_path / "a.npz", files=tmp_path / "a.txt", label="solver").path
    _, steps, plies = whole_games(GAME, path, network)
    positions = [position_at(GAME, state) for state in plies["state"]]
    truth = np.sign(plyground.action_values(GAME, "solver", positions))
    truth[~GAME.observe(plies["state"].copy())[1].view(bool)] = -np.inf
    expected = truth[np.arange(len(plies)), plies["action"]] if network == "mlp" else truth.max(axis=1)
    assert np.array_equal(plies["target"], expected) and not np.array_equal(expected[:6], [-1, 1] * 3)
    if network == "policy-mlp":
        for policy, values in zip(plies["policy"], truth, strict=True):
            is_best = values[values > -np.inf] == values.max()
            assert policy[: len(is_best)] == pytest.approx(is_best / is_best.sum(), abs=1e-3)
    else:
        assert len(plies) > 2 * len(steps.actions)


@pytest.mark.parametrize("margin_scale", [16.0, 4.0, 0.0])
def test_labels_are_brought_to_the_runs_scale(margin_scale, tmp_path):
    """The network labels the first plies, and the solver the last four, in discs."""
    game = make_game("othello")
    path = plyground.dataset(game, tmp_path / "a.npz", 1, label="dqn:solve=4", max_empty=8).path
    _, steps, plies = whole_games(game, path, "pattern", margin_scale=margin_scale)
    best, is_solved = np.load(path)["action_values"].max(axis=1), game.empty_squares(steps.states[:, 0]) <= 4
    expected = np.where(is_solved, np.sign(best), best)
    if margin_scale:
        best[~is_solved] = 16 * np.arctanh(best[~is_solved])
        expected = np.tanh(best / margin_scale)
    assert plies["target"][: len(best)] == pytest.approx(expected, abs=2e-3) and 0 < is_solved.sum() < len(best)


def test_a_repeated_game_takes_its_labels_from_any_file(tmp_path):
    (tmp_path / "a.txt").write_text("c3 c2\nb2 a1\n")
    (tmp_path / "empty.txt").write_text("")
    other = plyground.dataset("connect4", tmp_path / "other.npz", 1, label="alphabeta:depth=1").path
    (tmp_path / "b.txt").write_text("b2 a1\n")
    path = plyground.dataset(GAME, tmp_path / "b.npz", files=tmp_path / "b.txt", label="solver").path
    games = load_games(GAME, sources_of([tmp_path / "empty.txt", tmp_path / "a.txt", other, path]), False)
    assert games.labels.firsts.tolist() == [-1, -1, 0, 9] and len(games.labels.values) == 17


def test_labels_of_an_unknown_scale_are_not_learned_and_a_note_says_so(caplog):
    assert load_games(GAME, sources_of([DATA / "dataset-v2.npz"]), False).labels is not None and not caplog.text
    assert load_games(GAME, sources_of([DATA / "dataset-v1.npz"]), False).labels is None
    assert "scale of the labels in dataset-v1.npz is unknown" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pattern", "policy-mlp"])
def test_random_games_with_a_solvers_labels_teach_good_play(name, tmp_path):
    path = plyground.dataset(GAME, tmp_path / "a.npz", 1500, label="solver").path
    sizes = {"steps": 40_000, "batch_size": 256, "reuse": 2, "envs": 64}
    run = plyground.train(GAME, data=path, out=tmp_path / "run", **BRIEF, **NETWORKS[name], **sizes)
    assert plyground.match(GAME, run.checkpoint, "solver", 200, opening_plies=2).score > 0.4


def test_imitation_pushes_down_a_move_that_was_not_played():
    final = GAME.parse("b2")
    network, steps, plies = lesson(GAME, [(final, np.nan)], envs=1, plies=1, imitation=0.5)
    values = network.legal_values(steps.states[0]).by_action(0)
    played, rival = values.pop(final.moves[0]), max(values, key=values.get)
    assert np.array_equal(plies["state"], states_of([GAME.start(), GAME.start().play(rival)]))
    assert plies["target"] == pytest.approx([played, 0.5 - played], abs=1e-6)  # The second is the opponent's value.


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--data", "missing.txt"), "cannot read missing.txt"),
        (("--data", "."), "bad.txt, line 2"),
        (("--data", "empty.txt"), "empty.txt"),
        (("--data", "bad.txt"), "bad.txt, line 2"),
        (("--data", DATA / "checkpoint-v1-mlp.safetensors"), "checkpoint-v1-mlp"),
        (("--data", "a.txt", "--opponent", "random"), "opponent would change nothing"),
        (("--data", "a.txt", "--set", "epsilon=0.5"), "epsilon would change nothing"),
        (("--data", "a.txt", "--set", "opening_plies=1"), "opening_plies would change nothing"),
        (("--data", "a.txt", "--algorithm", "alphazero", "--set", "sims=4"), "sims would change nothing"),
        (("--data", "a.txt", "--algorithm", "alphazero", "--set", "imitation=0.1"), "for a DQN"),
        (("--data", "a.txt", "--cluster", "tcp://127.0.0.1:1"), "drop --cluster"),
        (("--set", "imitation=0.1"), "learns from --data"),
    ],
)
def test_bad_arguments_are_refused_and_leave_nothing(words, cause, refused):
    for name, text in {"a.txt": "a1 a2\n", "empty.txt": "", "bad.txt": "a1 a2\na1 a1\n"}.items():
        Path(name).write_text(text)
    assert cause in refused("train", "tictactoe", "--out", "run", *words)
    assert not Path("run").exists()
