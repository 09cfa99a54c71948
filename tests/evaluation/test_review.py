from plyground.agents.player import Analysis


class Judge:
    """Finds the last square best, by a little at the start and by more with each ply."""

    def __init__(self, game):
        pass

    def act(self, position):
        return position.legal_actions()[-1]

    def analyze(self, position):
        lead = [0.01, 0.04, 0.06, 0.5][len(position.moves)]
        values = dict.fromkeys(position.legal_actions(), 0.0) | {self.act(position): lead}
        return Analysis(self.act(position), lead, values, 1, 1, False)


def test_a_tiny_loss_is_listed_and_not_marked(cli):
    words = ("review", "tictactoe", "a3 b3 a2 b2", "--player", f"py:{__name__}:Judge", "--worst", 9)
    assert "a3 b3 a2? b2?" in cli(*words).out
    assert "it lost 0.01" in cli(*words, "--all").out


def test_review_marks_the_blunder(cli, tmp_path):
    (tmp_path / "g.txt").write_text("a1 b2 c3 c1 a3 a2 b3\n")
    (review,) = cli("review", "tictactoe", "g.txt", "--player", "solver", "--json").json["reviews"]
    assert [(move["ply"], move["action"], move["value"], move["best_value"]) for move in review["worst"]] == [
        (4, "c1", -1, 0)
    ]
    assert "c3 c1? a3" in cli("review", "tictactoe", "g.txt", "--player", "solver").out
