"""`dataset`, and datasets as files of games."""

import shutil
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from helpers import DATA, MUST_PASS, ROOT, random_game

import plyground
from plyground import OutOfReachError, PlayerError, PlygroundError, make_game
from plyground.games.formats import dataset_files
from plyground.games.formats.game_files import read_games

ROWS = ("observations", "masks", "actions", "results", "games", "to_move")


@pytest.fixture
def write(tmp_path):
    def call(game, *arguments, **options):
        result = plyground.dataset(game, tmp_path / "a.npz", *arguments, force=True, **options)
        with np.load(result.path) as data:
            assert (result.rows, result.bytes) == (len(data["actions"]), (tmp_path / "a.npz").stat().st_size)
            return dict(data)

    return call


def games_of(data):
    return [{name: data[name][data["games"] == number] for name in ROWS} for number in np.unique(data["games"])]


def positions_of(game, data):
    for rows in games_of(data):
        position = game.start()
        for action in rows["actions"]:
            yield position
            position = position.play(action)


@pytest.mark.parametrize(("name", "spec"), [("connect4", "connect_four"), ("othello", "othello")])
def test_openspiel_agrees_with_every_row(name, spec, write):
    import pyspiel

    game, data = make_game(name), write(name, 70, player=["dqn", "random"])
    assert np.array_equal(np.unique(data["games"]), range(70)) and (np.diff(data["games"]) >= 0).all()
    leads = []
    for rows in games_of(data):
        state = pyspiel.load_game(spec).new_initial_state()
        for observation, mask, action, seat in zip(*map(rows.get, (*ROWS[:3], "to_move")), strict=True):
            planes = np.reshape(state.observation_tensor(), (3, game.rows, game.columns))
            planes = planes[1:] if name == "othello" else planes[[seat, 1 - seat], ::-1]
            assert (state.current_player(), state.legal_actions_mask()) == (seat, mask.tolist())
            assert np.array_equal(observation, planes.transpose(1, 2, 0))
            state.apply_action(action)
        assert state.is_terminal() and np.array_equal(rows["results"], np.array(state.returns())[rows["to_move"]])
        leads.append(state.returns()[0])
    assert np.mean(leads[::2]) > 0.8 and np.mean(leads[1::2]) < -0.8  # The players take the first seat in turn.


@pytest.mark.parametrize("name", ["gomoku", "checkers", "kalah", "go:size=5"])
def test_every_kind_of_game_is_written_and_read_back(name, write, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset_files, "_BLOCK_BYTES", 5000)
    game, data = make_game(name), write(name, 4, label="alphabeta:depth=1")
    positions = list(positions_of(game, data))
    assert np.array_equal(data["observations"], [one.observation() for one in positions])
    assert np.array_equal(data["action_values"], plyground.action_values(game, "alphabeta:depth=1", positions))
    assert np.array_equal(data["masks"], np.isfinite(data["action_values"]))
    for rows, stored in zip(games_of(data), read_games(game, tmp_path / "a.npz"), strict=True):
        assert stored.final.moves == tuple(rows["actions"]) and stored.final.is_over
        lead = {0: 1, 1: -1, None: 0}[stored.final.winner]
        assert stored.lead == lead and np.array_equal(rows["results"], lead * (1 - 2 * rows["to_move"]))


def test_the_solver_labels_the_plies_in_its_reach(write, tmp_path, refused):
    game, whole = make_game("connect4"), write("connect4", 12, player="dqn:level=9")
    late = (whole["observations"].sum(axis=(1, 2, 3)) >= 30).tolist()
    data = write(game, 12, player="dqn:level=9", label="solver", max_empty=12)
    assert sum(late) > 0 and all(np.array_equal(data[name], whole[name][late]) for name in ROWS)
    solver = plyground.load_player("solver", game)
    for position, values in zip(np.array(list(positions_of(game, whole)))[late], data["action_values"], strict=True):
        assert {a: values[a] for a in np.flatnonzero(values > -np.inf)} == solver.analyze(position).action_values
    assert sum(len(one.final.moves) for one in read_games(game, tmp_path / "a.npz")) == sum(late)
    with pytest.raises(OutOfReachError, match="max_empty=N"):
        write("fourline", 1, label="solver")


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_with_any_jobs(tmp_path):
    options = {"player": ["dqn:level=5", "mcts:sims=5"], "label": "mcts:sims=5"}
    files = [
        plyground.dataset("connect4", tmp_path / f"{seed}-{jobs}.npz", 70, seed=seed, jobs=jobs, **options).path
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    ]
    one, two, other = (open(file, "rb").read() for file in files)  # noqa: SIM115
    assert one == two != other
    fewer = np.load(plyground.dataset("connect4", tmp_path / "fewer.npz", 9, seed=1, **options).path)
    assert np.array_equal(fewer["action_values"], np.load(files[0])["action_values"][: len(fewer["games"])])


class Last:
    def __init__(self, fails_after=10**9):
        self.left = fails_after

    def act(self, position):
        self.left -= 1
        return position.legal_actions()[-1] if self.left > 0 else -1

    def analyze(self, position):
        values = dict.fromkeys(position.legal_actions(), len(position.moves))
        return plyground.Analysis(self.act(position), 0, values, 0, 0, False)


def test_a_users_player_plays_and_labels(write):
    data = write("tictactoe", 4, player=[Last(), "first"], label=Last(), openings=["b2", "a2 b2"], max_empty=8)
    assert [rows["actions"][:2].tolist() for rows in games_of(data)] == [[0, 8], [8, 0], [4, 8], [4, 0]]
    assert np.array_equal(data["action_values"].max(axis=1), data["observations"].sum(axis=(1, 2, 3)))
    assert "label_scales" not in data


def test_games_from_files_keep_their_passes_starts_and_stated_results(cli, tmp_path):
    game = make_game("othello")
    whole = random_game(game, 0)[-1]
    (tmp_path / "list.txt").write_text(
        f"{MUST_PASS} g8\n{'-' * 27}OX{'-' * 6}XXX{'-' * 26} O d6\n".replace(" g8", " pass")
    )
    moves = bytes(11 + 10 * (a // 8) + a % 8 for a in whole.moves[:20])
    (tmp_path / "a.wtb").write_bytes(struct.pack("<4xI8x", 1) + struct.pack("<6xBx60s", 10, moves))
    done = cli("dataset", "othello", "a.npz", "--from", "list.txt", "--from", "a.wtb", "--json")
    assert (done.json["games"], done.json["rows"]) == (3, 30) and "results are NaN: 2" in done.err
    passed, set_up, resigned = games_of(data := dict(np.load("a.npz")))
    assert passed["actions"][-1] == 64 and np.isnan(passed["results"]).all()
    assert np.array_equal(set_up["observations"], [game.parse("f5").observation()]) and set_up["to_move"] == [1]
    assert resigned["results"].tolist() == [-1, 1] * 10
    cli("dataset", "othello", "b.npz", "--from", "a.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert cli("dataset", "othello", "c.npz", "--from", "a.npz", "--games", 2, "--json").json["rows"] == 10
    assert (str(data["format"]), data["version"], str(data["game"])) == ("plyground-dataset", 2, "othello")


def test_nothing_is_replaced_unasked_or_left_half_written(cli, refused, tmp_path, monkeypatch):
    assert (
        "Only 1 of the first 9 games differ"
        in cli(*["dataset", "tictactoe", "a.npz", "--games", "9", "--player", "first", "--opening-plies", "0"]).err
    )
    before = (tmp_path / "a.npz").read_bytes()
    assert "--force" in refused("dataset", "tictactoe", "a.npz")
    with pytest.raises(PlayerError):
        plyground.dataset("tictactoe", "a.npz", 100, player=Last(200), force=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile.ZipFile, "close", lambda archive: setattr(archive, "fp", None))
        patch.setattr("os.fsync", lambda file: (_ for _ in ()).throw(KeyboardInterrupt))
        plyground.dataset("tictactoe", "a.npz", 5, force=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    assert cli("dataset", "tictactoe", "a.npz", "--force", "--json").json["games"] == 1000


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.txt", "must end in .npz"),
        ("no/a.npz", "its folder does not exist"),
        ("a.npz --games 0", "games must be"),
        ("a.npz --label random", "gives no values"),
        ("a.npz --from missing.txt", "cannot read missing.txt"),
        ("a.npz --from a.txt --player dqn", "drop --player"),
        ("a.npz --from a.txt --opening-plies 2", "--opening-plies"),
        ("a.npz --max-empty 0", "no game has a ply with at most 0"),
        ("a.npz --network py:own_networks:plain", "no player here"),
        ("a.npz --jobs 2 --cluster tcp://127.0.0.1:1", "not both"),
    ],
)
def test_bad_arguments_are_refused_and_leave_nothing(words, cause, refused, tmp_path):
    assert cause in refused("dataset", "tictactoe", *words.split())
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset_files, "_BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("plyground.evaluation.datasets._MOST_AT_ONCE", 16)
    monkeypatch.setattr("plyground.evaluation.datasets._COMPARED", 16)
    peaks = []
    for games in (1, 500, 2000):
        tracemalloc.start()
        plyground.dataset("othello", tmp_path / f"{games}.npz", games, opening_plies=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 4 * 90_000  # The further rows would take 200 bytes each.


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_is_read_and_gives_the_latest(version, write):
    path, latest = DATA / f"dataset-v{version}.npz", dict(np.load(DATA / "dataset-v2.npz"))
    assert [one.result for one in read_games(make_game("tictactoe"), path)] == ["1-0", "unfinished"]
    again = write("tictactoe", files=path, label="solver")
    assert again.keys() == latest.keys()
    assert all((again[n].dtype, again[n].tobytes()) == (latest[n].dtype, latest[n].tobytes()) for n in latest)


def test_checkers_that_the_former_rule_drew_keep_their_results(write):
    """That rule counted the plies since a capture, and each observation shows the count."""
    game, path = make_game("checkers"), DATA / "dataset-v1-checkers.npz"
    stored, games = dict(np.load(path)), list(read_games(game, path))
    assert any(one.result == "1/2-1/2" and not one.final.is_over for one in games)
    again = write(game, files=path)
    assert all(np.array_equal(again[name], stored[name]) for name in ("actions", "results", "games", "masks"))


def test_a_stated_result_and_a_missing_one_survive_a_round_trip(write, tmp_path, caplog):
    """By the board, White's komi wins each game."""
    for name, result in {"a.sgf": "RE[B+2.5]", "b.sgf": "", "c.sgf": "RE[0]"}.items():
        (tmp_path / name).write_text(f"(;GM[1]SZ[5]{result};B[cc];W[aa];B[];W[])")
    (tmp_path / "other.sgf").write_text("(;GM[1]SZ[13]RE[B+R];B[cc])")
    data = write("go:size=5", files=sorted(tmp_path.glob("*.sgf")))
    assert np.array_equal(data["results"], [1, -1, 1, -1, *[np.nan] * 4, 0, 0, 0, 0], equal_nan=True)
    assert "other.sgf" in caplog.text
    games = list(read_games(make_game("go:size=5"), tmp_path / "a.npz"))
    assert [(one.result, one.final.winner) for one in games] == [("1-0", 1), ("unfinished", 1), ("1/2-1/2", 1)]


def test_a_dataset_names_no_folder(write, tmp_path):
    checkpoint = shutil.copy(ROOT / "checkpoints/tictactoe.safetensors", tmp_path / "private.safetensors")
    data = write("tictactoe", 2, player=checkpoint, label=checkpoint)
    assert [str(one) for one in data.values() if one.dtype.kind not in "if"] == ["plyground-dataset", "tictactoe"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: {"version": 3}, "newer format version 3"),
        (lambda data: {"game": "connect4"}, "a dataset of 'connect4', not of tictactoe"),
        (lambda data: {"format": {}}, "not a dataset"),
        (lambda data: {"actions": data["actions"][1:]}, "not a dataset"),
        (lambda data: {"actions": data["actions"] + 9}, "game 0: its rows do not follow"),
        (lambda data: {name: data[name][::2] for name in ROWS}, "game 0: its rows do not follow"),
    ],
)
def test_a_dataset_that_was_altered_is_refused(change, cause, tmp_path):
    data = dict(np.load(DATA / "dataset-v1.npz"))
    np.savez(tmp_path / "a.npz", **data | change(data))
    with pytest.raises(PlygroundError, match=cause):
        list(read_games(make_game("tictactoe"), tmp_path / "a.npz"))
