import itertools

import pytest
from helpers import late_position, resaved

import plyground
from plyground import load_player, make_game
from plyground.games.position import move_list

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


@pytest.fixture(scope="module")
def solved():
    """Files of solved positions, and how many of them `first` gets wrong."""
    texts, wrong = (
        {"pons": "", "table": "set\tmoves\tscore\t" + "\t".join(f"column{c}" for c in range(1, 8)) + "\n", "obf": ""},
        {},
    )
    for game, empty in ((CONNECT4, 18), (OTHELLO, 9)):
        solver, wrong[game.name] = load_player("solver", game), 0
        views = ((p, solver.analyze(p)) for p in (late_position(game, seed, empty) for seed in range(1000)))
        open_ended = ((p, view) for p, view in views if min(view.action_values.values()) < 0 <= view.value)
        for seed, (position, view) in enumerate(itertools.islice(open_ended, 12)):
            scores, first = view.action_values, view.action_values[position.legal_actions()[0]]
            wrong[game.name] += (first > 0) - (first < 0) < (view.value > 0) - (view.value < 0)
            if game is CONNECT4:
                moves = move_list(game, position.moves).replace(" ", "")
                texts["pons"] += f"{moves} {view.value}\n"
                texts["table"] += (
                    f"own\t{moves}\t{view.value}\t" + "\t".join(str(scores.get(a, "")) for a in range(7)) + "\n"
                )
            else:
                listed = sorted(scores, key=lambda a: -scores[a])[: 1 + seed % 3]
                texts["obf"] += "".join("-XO"[cell] for cell in position.board().flat) + f" {'XO'[position.to_move]};"
                texts["obf"] += "".join(f" {game.action_name(a).upper()}:{scores[a]:+};" for a in listed) + "\n"
    assert all(0 < count < 12 for count in wrong.values())
    return texts, wrong


@pytest.mark.parametrize(
    ("form", "game", "separator"), [("pons", CONNECT4, " "), ("table", CONNECT4, "\t"), ("obf", OTHELLO, ";")]
)
def test_suites_count_mistakes_however_the_file_is_saved(solved, tmp_path, form, game, separator):
    (texts, wrong), path = solved, tmp_path / "suite"
    for text in (texts[form], *resaved(texts[form]), *(texts[form].replace(separator, other) for other in ",;\t")):
        path.write_bytes(text.encode())
        result = plyground.suite(game, "first", path)
        assert (result.positions, result.mistakes) == (12, wrong[game.name])
    assert all(mistake.score < mistake.best_score for mistake in result.worst)
    assert plyground.suite(game, "solver", [path]).mistakes == 0


@pytest.mark.slow
def test_suite_command(solved, cli, tmp_path):
    (tmp_path / "a").write_text(solved[0]["pons"])
    (tmp_path / "b").write_text(solved[0]["table"])
    one, two = (cli("suite", "connect4", "random", "a", "b", "--jobs", jobs, "--json").json for jobs in (1, 2))
    assert one == two and one["positions"] == 24 and one["mistakes"] == sum(file["mistakes"] for file in one["files"])
    assert "Worst mistakes" in cli("suite", "connect4", "first", "a").out
