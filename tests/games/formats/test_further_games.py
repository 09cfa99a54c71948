"""The files of Go, Hex, checkers and Gomoku, folders of them, and their encodings."""

import numpy as np
import pytest
from helpers import random_game
from sgfmill import sgf, sgf_moves

import plyground
from plyground import PlygroundError, make_game
from plyground.games.formats.game_files import read_files, read_games

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]


@pytest.fixture
def read(tmp_path):
    def games(name, text, suffix=".txt", notes=None):
        path = tmp_path / f"games{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(read_games(make_game(name), path, notes))

    return games


def summary(stored):
    return " ".join(map(stored.final.game.action_name, stored.final.moves)), stored.result


@pytest.mark.parametrize("seed", range(5))
def test_a_handicap_game_gives_sgfmills_board(read, seed):
    game, record = make_game("go"), sgf.Sgf_game(9)
    record.get_root().set_setup_stones([(2, 2), (6, 6), (2, 6)], [])
    board = np.zeros((9, 9))
    board[[6, 2, 6], [2, 6, 6]] = 1
    position, generator = game.position(board, 1, [0, 0, 0]), np.random.default_rng(seed)
    for _ in range(70):
        action = int(generator.choice(position.legal_actions()[:-1]))
        record.extend_main_sequence().set_move("bw"[position.to_move], (8 - action // 9, action % 9))
        position = position.play(action)
    (stored,) = read("go", record.serialise())
    theirs, moves = sgf_moves.get_setup_and_moves(record)
    for colour, point in moves:
        theirs.play(*point, colour)
    assert stored.final.board().tolist() == [
        [{"b": 1, "w": -1, None: 0}[theirs.get(8 - row, column)] for column in range(9)] for row in range(9)
    ]


@pytest.mark.parametrize(
    ("nodes", "moves", "stones"),
    [
        (";B[ee];W[cc];B[];W[];B[cd];W[];B[];W[]", "e5 c7 c6 pass pass", 3),
        (";B[ee];W[cc];B[];W[tt];W[cd]", "e5 c7 pass c6", 3),
        ("HA[2];B[gc];B[cg];W[ee]", "e5", 3),
        ("AB[aa:bb]AW[ii];W[ee]", "e5", 6),
    ],
)
def test_play_after_two_passes_and_set_up_stones(read, nodes, moves, stones):
    (stored,) = read("go", f"(;SZ[9]KM[0.5]RE[B+3.5]{nodes})")
    assert summary(stored) == (moves, "1-0") and np.count_nonzero(stored.final.board()) == stones
    assert stored.verdict == "Black wins, as recorded"  # Our count has another komi, and no dead stones.


@pytest.mark.parametrize(
    ("tag", "encoding", "name"),
    [
        ("CA[GB2312]", "gbk", "\u9ed1\u4e5a"),  # The second letter's second byte is a closing bracket.
        ("CA[Shift_JIS]", "cp932", "\u8868"),  # and here a backslash
        ("", "latin-1", "S\u00f8ren"),
        ("", "utf-8", "S\u00f8ren"),
        ("CA[UTF-8]", "utf-16", "\u9ed1"),
        ("CA[zip]", "utf-8-sig", "Jos\u00e9"),
    ],
)
def test_an_sgf_file_keeps_its_names(read, tag, encoding, name):
    (stored,) = read("go", f"(;GM[1]{tag}SZ[9]PB[{name}]PW[Bob]RE[B+R];B[ee])".encode(encoding))
    assert stored.players == (name, "Bob") and summary(stored) == ("e5", "1-0")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_other_text_as_windows_saves_it(read, encoding):
    text = '[Black "Fran\u00e7oise"]\r\n[White "M\u00fcller"]\r\n1. f5 d6 0\u20131\r\n'
    (stored,) = read("othello", text.encode(encoding))
    assert stored.players == ("Fran\u00e7oise", "M\u00fcller") and summary(stored) == ("f5 d6", "0-1")


@pytest.mark.parametrize(
    ("text", "moves", "result"),
    [
        ("GM[11]SZ[11]PB[Ann];B[c2];W[f6];B[g5];W[resign]", "c2 f6 g5", "1-0"),
        ("GM[11]SZ[11]PB[Ann]RE[W+];B[c2];W[swap-pieces];B[f7];W[g5]", "c2 swap f7 g5", "0-1"),
        ("GM[11]SZ[11]PB[Ann];B[c2];W[swap-sides];W[g6];B[e7];W[resign]", "c2 swap f7 g5", "0-1"),
        ("GM[11]SZ[11]PB[Ann]RE[B+];B[c2];W[swap-pieces];W[g6];B[resign]", "c2 swap f7", "1-0"),
        ("FF[4]PB[Ann]SZ[11]RE[B];W[cb];B[swap];W[fg];B[resign]", "c2 swap f7", "1-0"),
        ("GM[11]SZ[11]PW[Ann]RE[W+];W[b3];B[g6]", "c2 f7", "1-0"),
    ],
)
def test_hex_as_each_program_writes_it(read, text, moves, result):
    (stored,) = read("hex:swap=true", f"(;{text})")
    assert summary(stored) == (moves, result) and stored.players[0] == "Ann"


@pytest.mark.parametrize("text", ["(;GM[11]SZ[11];B[c2];W[swap-pieces])", "c2 swap f6"])
def test_a_swap_names_the_game_that_has_one(read, text):
    with pytest.raises(PlygroundError, match="hex:swap=true"):
        read("hex", text)


def test_pdn(read):
    notes = []
    games = read(
        "checkers",
        '[Black "Ann"]\n[GameType "21"]\n1. 11-15 22-18 {the Single Corner} 2. 15x22 (2. 9-13) 25x18 4. 8-11 2-0\n\n'
        '[GameType "20"]\n1. 32-28 19-23 *\n\n'
        '[FEN "W:WK32,21:B18,27,1-2."]\n[Result "0-1"]\n1... 32x14 2. 1-6 0-1\n\n'
        '[Black "Cy]\n[White "Di"]\n1. 9-14 1/2-1/2\n',
        notes=notes,
    )
    assert list(map(summary, games)) == [
        ("11-15 22-18 15-22 25-18 8-11", "1-0"),
        ("32-23 23-14 1-6", "0-1"),
        ("9-14", "1/2-1/2"),
    ]
    assert games[2].players == ("Cy", "Di") and "GameType is '20'" in notes[0]
    with pytest.raises(PlygroundError, match="squares from 1 to 32"):
        read("checkers", '[FEN "W:W33:B1"]\n*')


def test_a_random_game_of_checkers_comes_back_from_pdn(read):
    final = random_game(make_game("checkers"), 0)[-1]
    assert read("checkers", '[Event "?"]\n1. ' + " ".join(map(final.game.action_name, final.moves)))[0].final == final


def test_psq(read):
    moves = "".join(f"{column},{row},7\r\n" for column in range(3, 8) for row in (8, 9))
    (stored,) = read("gomoku", "Piskvorky 15x15, 11:11, 0\r\n" + moves.removesuffix("7,9,7\r\n") + "a.zip\nb.exe\n-1\n")
    assert summary(stored) == ("c8 c9 d8 d9 e8 e9 f8 f9 g8", "1-0") and stored.players == ("a.zip", "b.exe")
    for text, cause in [("20x20\n1,1,0", "at most 19x19"), ("9x9\n1,1,0", "rows=9"), ("15x15\n0,1,0", "counts from 1")]:
        with pytest.raises(PlygroundError, match=cause):
            read("gomoku", f"Piskvorky {text}")


@pytest.fixture
def club(tmp_path):
    texts = {
        "1.sgf": "(;SZ[9]RE[B+R];B[ee];W[cc])",
        "2.SGF": "(;SZ[9]HA[2]RE[W+R]AB[gc][cg];W[ee])",
        "older/3.sgf": "(;SZ[9]RE[W+T];B[ff];W[dd];B[df])",
        "older/large.sgf": "(;SZ[19]RE[B+R];B[dd])",
        ".hidden.sgf": "(;SZ[9]RE[B+R];B[aa])",
        "photo.png": "not a game",
    }
    (tmp_path / "club/older").mkdir(parents=True)
    for name, text in texts.items():
        (tmp_path / "club" / name).write_text(text, encoding="utf-8")
    return tmp_path / "club"


def test_a_folder_is_taken_wherever_files_are(cli, refused, club):
    assert cli("review", "go", club, "--worst", 0, "--json").json["games"] == 3
    assert cli("dataset", "go", "a.npz", "--from", club, "--json").json["rows"] == 6
    assert [one.result for one in read_files(make_game("go"), [club.parent / "a.npz"])] == [
        "1-0",
        "0-1",
        "0-1",
    ]
    assert cli("dataset", "go", "b.npz", "--from", club / "older/*.sgf", "--json").json["games"] == 1
    assert plyground.match("go", "random", "first", 2, openings=club).games == 2
    (club / "empty").mkdir()
    assert "holds no file of games" in refused("review", "go", club / "empty", "--worst", 0)


def test_a_flag_takes_all_the_files_that_a_shell_gives(cli, club):
    files = [club / "1.sgf", club / "2.SGF", club / "older/3.sgf"]
    assert cli("dataset", "go", "a.npz", "--from", *files, "--json").json["games"] == 3
    assert cli("dataset", "go", "--from", *files[:2], "a.npz", "--force", "--json").json["games"] == 2
    assert len(cli("train", "go", "--data", *files, "--dry-run", "--json").json["data"]) == 3


def test_a_run_knows_its_folder_again(cli, refused, club):
    cli(
        "train", "go", "--data", club, "--steps", 200, "--out", "run", "--set", "milestones=1", "--set", "score_games=2"
    )
    (club / "4.sgf").write_text("(;SZ[9]RE[B+R];B[dd])", encoding="utf-8")
    assert "has changed" in refused("train", "go", "--resume", "run", "--steps", 400)
