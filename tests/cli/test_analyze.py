def test_analyze(cli):
    view = cli("analyze", "connect4", "4 4 3", "--player", "alphabeta:depth=5", "--json").json
    assert (view["action"], view["value"], view["action_values"]["2"], len(view["line"])) == ("5", 1.0, 0.5, 5)
    assert "loss in 4" in cli("analyze", "connect4", "4", "4", "3", "--player", "alphabeta:depth=5").out
    board = "-" * 27 + "OX------XO" + "-" * 27 + " X"
    assert list(cli("analyze", "othello", board, "--json").json["action_values"]) == ["d3", "c4", "f5", "e6"]
    assert cli("analyze", "othello", "-xo" + "-" * 61 + " x; h8:+0", "--json").json["action"] == "d1"
