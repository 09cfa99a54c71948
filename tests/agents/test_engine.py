import dataclasses
import io
import pickle
import runpy

import numpy as np
import pytest
from helpers import bitboards, late_position, random_position

from plyground import export, load_player, make_game, match
from plyground.agents.engine.planning import Clock, Depth, Ending, Pace
from plyground.agents.engine.player import Limits
from plyground.agents.networks.checkpoint import shipped_path
from plyground.agents.protocols.gtp_server import GtpClocks, GtpServer
from plyground.agents.search.solver import Prover
from plyground.games.solving import tree_solver

pytestmark = pytest.mark.slow

OTHELLO, CONNECT4 = make_game("othello"), make_game("connect4")


@pytest.fixture(scope="module")
def engine():
    return load_player("engine:nodes=100000", OTHELLO, seed=0)


def test_a_count_of_nodes_is_kept_and_repeatable(engine):
    position = OTHELLO.parse("f5 d6 c3 d3")
    views = []
    for player in (engine, engine, pickle.loads(pickle.dumps(engine))):
        player.reset(1)
        views.append(dataclasses.replace(player.analyze(position), seconds=0))
        player.act(OTHELLO.parse("f5 f6"))
    assert views[0] == views[1] == views[2] and 90_000 < views[0].nodes < 101_000
    assert views[0].depth > 6 and len(views[0].line) > 4 and not views[0].exact
    assert abs(views[0].value) < 6 < views[0].value - min(views[0].action_values.values())  # in discs


def test_the_first_ply_gives_the_networks_own_values(engine):
    for position in (random_position(OTHELLO, seed) for seed in range(8)):
        expected = load_player("dqn", OTHELLO).analyze(position).action_values
        found = engine._think(position, 0, True, Limits(depth=1)).action_values
        gains = {a: 1 + 0.45 * min(1, (position.play(a).board() == 0).sum() / 18) for a in found}
        leads = {a: np.clip(16 * np.arctanh(value) * gains[a], -64, 64) for a, value in expected.items()}
        assert found == pytest.approx(leads, abs=0.05)


def test_a_selective_solve_finds_most_scores_and_its_values_are_in_discs():
    engine, solver = load_player("engine:nodes=100000", OTHELLO), load_player("solver", OTHELLO)
    positions = [late_position(OTHELLO, seed, 17) for seed in range(40)]
    scores = np.array([solver.score(position) for position in positions])

    def values(depth):  # A limit on the depth keeps the exact solver out.
        views = [engine._think(position, 0, False, Limits(depth=depth)) for position in positions]
        assert not any(view.exact for view in views)
        return np.array([view.value for view in views])

    shallow, selective, confident = values(3), values(10), values(36)
    assert 0.85 < shallow @ scores / (shallow @ shallow) < 1.15
    assert abs(confident - scores).mean() < abs(selective - scores).mean() < abs(shallow - scores).mean()
    assert (confident == scores).mean() >= 0.9


def test_a_clear_move_takes_less_of_the_clock_than_one_that_keeps_changing():
    def share(depths):
        pace = Pace()
        return [pace.after(depth) for depth in depths][-1]

    assert share([Depth(1, 0.95)] * 6) < 0.5 < share([Depth(1, 0.5)] * 6) < 1.5 < share([Depth(1, 0.5), Depth(2, 0.5)])


@pytest.mark.parametrize("game, empty", [(OTHELLO, 11), (CONNECT4, 16)])
def test_the_end_of_a_game_is_exact(game, empty):
    engine, solver = load_player("engine:nodes=400000", game), load_player("solver", game)
    for position in (late_position(game, seed, empty) for seed in range(10)):
        scores, view = solver.analyze(position).action_values, engine.analyze(position)
        assert view.exact and view.action_values == {a: s if game is OTHELLO else np.sign(s) for a, s in scores.items()}
        assert scores[engine.act(position)] == scores[view.action] == max(scores.values())


def test_a_solver_that_runs_out_of_nodes_claims_nothing_false():
    solvable, solver = CONNECT4.knowledge.solvable, load_player("solver", CONNECT4)
    prover, unfinished = Prover(solvable), 0
    for seed in range(40):
        position = late_position(CONNECT4, seed, 24)
        ending, scores = Ending(position, solvable.max_score), solver.analyze(position).action_values
        prover.work["nodes"], prover.work["limit"] = 0, 3 ** (seed % 8)
        ending.solve(prover, position.legal_actions(), every=seed % 3 == 0)
        assert all(low <= scores[action] <= high for action, (low, high) in ending.bounds.items())
        assert np.sign(max(scores[a] for a in ending.candidates(position.legal_actions()))) == np.sign(
            max(scores.values())
        )
        unfinished += not ending.is_exact
    assert unfinished > 5


def test_a_proven_draw_is_played_only_if_nothing_looks_better(monkeypatch):
    engine, behind, ahead = load_player("engine:nodes=3000", CONNECT4), CONNECT4.parse("414"), CONNECT4.parse("41")
    favourite = engine.act_with_seed(ahead, 0)
    monkeypatch.setattr(engine, "_is_in_reach", lambda *_: True)
    for position, drawn, is_played in ((behind, 6, True), (ahead, favourite, False)):
        monkeypatch.setattr(Ending, "solve", lambda ending, *_, drawn=drawn: ending.bounds.update({drawn: (0, 0)}))
        assert (engine.act_with_seed(position, 0) == drawn) == is_played


def test_a_win_that_the_search_finds_is_real():
    engine, solver, proven = load_player("engine:nodes=3000", CONNECT4), load_player("solver", CONNECT4), 0
    for position in (late_position(CONNECT4, seed, 24) for seed in range(150)):
        view = engine._think(position, 0, True, Limits(nodes=3000, depth=30))
        for action, value in view.action_values.items():
            proven += abs(value) == 1
            assert abs(value) < 1 or value == -solver.outcome(position.play(action))
    assert proven > 300


def test_the_guided_solver_equals_a_plain_search():
    solver, plain = load_player("solver", OTHELLO), Prover(tree_solver(OTHELLO.rules, 64, 64))
    plain.work["limit"] = 2**62
    for position in (late_position(OTHELLO, seed, 15 - seed % 12) for seed in range(60)):
        assert solver.score(position) == plain.score(position)


def test_it_beats_its_own_network_with_one_thread_or_two():
    for spec in ("engine:nodes=2000", "engine:nodes=2000,threads=2"):
        assert match(OTHELLO, spec, "dqn", 10).score >= 0.75


def test_a_games_time_is_never_planned_away():
    for seconds in (0.3, 2, 600):
        left = seconds
        for empty in range(60, 0, -2):
            left -= Clock(left).share(empty) + 0.004
        assert 0 < left < 0.25 * seconds + 0.05
        left = seconds
        for empty in range(60, 0, -2):
            left -= Clock(left).most(empty) + 0.004
        assert left > 0


def test_gtp_hands_its_clock_to_the_engine(engine, monkeypatch):
    given = []
    monkeypatch.setattr(engine, "set_clock", given.append)
    commands = "genmove b\ntime_settings 60 0 0\ngenmove w\ngenmove b\ngenmove w\ntime_left b 5 2\ngenmove b\n"
    GtpServer(OTHELLO, engine, "", "").serve(
        io.StringIO(commands + "time_settings 0 1 0\ngenmove w\n"), answers := io.StringIO()
    )
    assert "?" not in answers.getvalue()
    assert given[:2] == [Clock(60)] * 2 and given[2].seconds < 60 and given[3:] == [Clock(5, 2)]


def test_gtp_periods_follow_the_main_time():
    clocks = GtpClocks()
    clocks.configure(100, 10, 2)
    clocks.charge(0, 103)
    assert clocks.of(0) == Clock(7, 1)
    clocks.charge(0, 5)
    assert clocks.of(0) == Clock(10, 2)


@pytest.mark.parametrize(
    "spec, cause",
    [("engine:time=1,nodes=5", "one of time="), ("dqn:level=3,depth=2", "level= alone"), ("dqn:level=11", "1 to 10")],
)
def test_limits_that_clash_are_refused(refused, spec, cause):
    assert cause in refused("analyze", "connect4", "--player", spec)


def test_the_searching_kaggle_agent(tmp_path):
    export(shipped_path(CONNECT4), tmp_path / "main.py", search=True)
    file = runpy.run_path(tmp_path / "main.py")
    network, solver = load_player("dqn", CONNECT4), load_player("solver", CONNECT4)
    for position in (late_position(CONNECT4, seed, 8 + seed % 2 * 20) for seed in range(40)):
        own, other = np.array(bitboards(position), np.uint64)[:, None]
        values, is_whole = file["search"](
            own, other, len(position.moves), 0 if len(position.moves) < 20 else 4000, np.inf
        )
        if len(position.moves) < 20:
            expected = network.analyze(position).action_values
            assert all(
                np.tanh(values[a]) == pytest.approx(v, abs=1e-4)
                for a, v in expected.items()
                if 0 < abs(values[a]) < 900
            )
        else:
            assert is_whole and np.sign(values.max()) == solver.outcome(position)
        seen = {"board": (position.board().ravel() % 3).tolist(), "mark": position.to_move + 1}
        assert file["agent"](seen, {"rows": 6, "columns": 7, "inarow": 4, "actTimeout": 0}) in position.legal_actions()
