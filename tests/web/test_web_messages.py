"""What the page shows is so: it names what went wrong, and changes nothing in silence."""

import asyncio
import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import httpx
import pytest
from browsing import cell, moves_shown, paste, play, serving, shows
from helpers import late_position, random_game
from numba.extending import overload
from playwright.sync_api import expect

import plyground
from plyground.agents.builders import BUILDERS
from plyground.agents.networks.storage import pack, peek
from plyground.core.kernels.jit import kernel
from plyground.core.threads import check_time_cap
from plyground.games.position import position_text
from plyground.web import app as web_app
from plyground.web import catalogue

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web_messages")]
pytest_plugins = ["browsing"]

OTHELLO, CONNECT4 = map(plyground.make_game, ("othello", "connect4"))
ZERO = "runs/zero/model.safetensors"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("served") / "runs"


@pytest.fixture(scope="module")
def url(runs):
    """The server starts before there is any run."""
    with serving(runs) as url:
        setup = httpx.get(f"{url}api/setup", trust_env=False, timeout=60).json()
        assert setup["checkpoints"] == [] and all(game["hasNetwork"] for game in setup["games"])
        yield url


@pytest.fixture(scope="module")
def zero(url, runs):
    plyground.train("tictactoe", algorithm="alphazero", steps=500, milestones=1, seed=0, threads=1, out=runs / "zero")
    return runs / "zero"


def seat(page, name):
    """What a seat's controls show."""
    return [one.input_value() for one in page.get_by_label(re.compile(f"^{name}: ")).all() if one.is_visible()]


def test_the_illegal_move_among_pasted_lines_is_named(page):
    page.refusals = 3
    for game, text, expected in [
        ("othello", "f5 d6 c3 d3\nc4 f4 f6 f3\ne6 e7 a1 g6", "^move 11: a1 is illegal"),
        ("connect4", "4444\n4433\n3354", "^move 12: 4 is illegal"),
        ("connect4", "4 4\n3 3\n1 2", "could be one game or 3 games"),
    ]:
        play(page, f"game={game}&second=human")
        expect(page).to_have_title(re.compile(game, re.IGNORECASE))
        paste(page, text)
        expect(page.locator("#paste-message")).to_have_text(re.compile(expected))
        assert moves_shown(page) == []


def test_a_bad_game_in_a_file_gets_a_note(page):
    play(page, "game=othello")
    text = '\ufeff[Black "A"]\r\n1. f5 a1\r\n\r\n[Black "B"]\r\n1. f5 d6\r\n\r\n[Black "C"]\r\n1. e6 f4 *\r\n'
    page.locator("#file").set_input_files({"name": "club.pgn", "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#paste-message")).to_contain_text(re.compile("a1 is illegal.*read 2 of 3 games", re.S))
    expect(page.locator("#stored option")).to_have_text([re.compile("B - White"), re.compile("C - White")])
    shows(page, "f5 d6")


def test_no_network_stands_in_for_a_missing_checkpoint(page):
    page.refusals = 1
    play(page, "game=connect4&moves=4&second-file=runs/gone/model.safetensors")
    expect(page.locator("#message")).to_contain_text("runs/gone/model.safetensors, which this server does not have")
    expect(page.get_by_label("Yellow: kind").locator(":checked")).to_contain_text("missing")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#message")).to_contain_text("is not one of this server's checkpoints")
    assert moves_shown(page) == ["4"]


def test_a_seat_keeps_its_strength_or_says_that_it_does_not(page, zero):
    play(page, "game=tictactoe&second=dqn:level=3")
    kind = page.get_by_label("O: kind")
    for other in ("mcts", "human", f"file:{ZERO}"):
        kind.select_option(other)
        kind.select_option("dqn")
        assert seat(page, "O") == ["dqn", "level", "3"]
    kind.select_option(f"file:{ZERO}")
    page.get_by_role("button", name="Connect4").click()
    expect(page.locator("#message")).to_contain_text(f"Yellow is now the built-in network (level 3), as {ZERO} is for")
    assert seat(page, "Yellow") == ["dqn", "level", "3"]
    page.get_by_role("button", name="Tic").click()
    expect(kind).to_have_value(f"file:{ZERO}")

    kind.select_option("solver")
    page.get_by_role("button", name="Othello").click()
    expect(page.locator("#message")).to_contain_text(re.compile("White is now Engine.* out of the solver's reach"))
    page.get_by_role("button", name="Tic").click()
    expect(page.locator("#message")).to_have_text("O is again Solver.")


def test_the_page_says_when_the_server_compiles(page):
    held = []
    page.route("**/api/think", lambda route: held.append(route))
    page.route("**/api/delay", lambda route: route.fulfill(json="compiling"))
    play(page, "game=connect4&second=first&moves=4")
    expect(page.locator("#status")).to_have_text("Yellow is compiling…")
    expect(page.locator("#message")).to_contain_text("only the first time")
    held.pop().continue_()
    shows(page, "4 1")
    expect(page.locator("#message")).to_be_empty()


def test_compiling_is_reported_and_is_not_search_time(monkeypatch):
    monkeypatch.setattr(web_app, "GAMES", ())  # No network need be loaded ahead.
    transport, reports = httpx.ASGITransport(web_app.make_app([], "127.0.0.1")), []

    async def ask(method, path, **options):
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.request(method, path, **options)

    def column():
        raise NotImplementedError

    @overload(column)
    def compile_slowly():
        if not reports:
            time.sleep(1.5)  # longer than a search may take
            reports.append(asyncio.run(ask("GET", "/api/delay")).json() == "compiling")
        return lambda: 3

    class Compiles:
        def act(self, position):
            with monkeypatch.context() as patch:
                patch.setattr("plyground.core.kernels.cache._Entries.save", lambda *_: None)
                action = kernel(lambda: column())()
            check_time_cap()
            return action

    monkeypatch.setitem(BUILDERS, "first", lambda order: Compiles())
    monkeypatch.setattr(web_app, "MAX_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop.
        answer = pool.submit(asyncio.run, ask("POST", "/api/think", json={"game": "connect4", "player": "first"}))
    assert answer.result().json()["move"] == "4" and reports == [True]


@pytest.mark.parametrize("game, seed", [(OTHELLO, 4), (CONNECT4, 1)])
def test_a_review_says_that_it_runs_and_ends_on_the_result(page, game, seed):
    final, held = random_game(game, seed)[-1], []
    page.route("**/api/think", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/think"):
        link = {"game": game.name, "second": "human", "moves": position_text(final), "hints": 1}
        play(page, urlencode(link))
    expect(page.locator("#review-note")).to_contain_text(f"Still reviewing: 0 of {len(final.moves)} moves")
    held.pop().continue_()
    expect(page.locator("#review-note")).to_contain_text("The review is complete")
    height = 48 - float(page.locator("#chart .curve").get_attribute("points").split(",")[-1])
    assert height * (1 - 2 * final.winner) > (0 if game.counts_discs else 41.9)


def test_a_review_with_gaps_says_so(page):
    moves = position_text(late_position(OTHELLO, 0, 24))
    play(page, urlencode({"game": "othello", "second": "human", "moves": moves, "hints": 1, "hinter": "solver"}))
    expect(page.locator("#review-note")).to_contain_text("The review is partial")


def test_back_keeps_the_game_while_the_server_is_away(page):
    page.refusals = 2
    play(page, "game=othello&second=human&moves=f5+d6")
    page.locator("#new").click()
    shows(page, "")
    page.route("**/api/**", lambda route: route.abort())
    page.go_back()
    shows(page, "f5 d6")

    page.evaluate("location.hash = 'game=othello&second=human&moves=e6+f4'")  # as from before a reload
    expect(page.locator("#message")).to_contain_text("The server does not answer")
    assert page.url.endswith("moves=e6+f4")
    page.unroute("**/api/**")
    page.reload()
    shows(page, "e6 f4")


def test_a_loaded_games_names_go_with_it_and_anyone_may_move_in_it(page):
    play(page, "game=othello&second=first&moves=f5+d6")
    paste(page, '[Black "Ann"]\n[White "Bo"]\n1. e6 f4 2. e3 *')
    expect(page.locator("#stored")).to_contain_text("Ann - Bo")
    page.locator("#undo").click()
    shows(page, "f5 d6")
    expect(page.locator("#stored")).to_be_hidden()
    paste(page, "e6 f4 e3")
    expect(page.locator("#status")).to_have_text("White to move (paused)")
    cell(page, 45).click()
    shows(page, "e6 f4 e3 f6")


def test_a_loaded_game_ends_with_the_result_that_its_file_states(page):
    play(page, "game=othello&second=human")
    paste(page, "(;GM[Othello]RE[-2:t]B[e6]W[f4]B[e3]W[f6]B[g5]W[d6]B[e7]W[f5]B[c5];)")
    expect(page.locator("#status")).to_have_text("White wins, as recorded")
    page.locator("#moves button").nth(8).click()
    expect(page.locator("#status")).to_have_text("Black to move")
    paste(page, "e6 f4 e3 f6 g5 d6 e7 f5 c5")
    expect(page.locator("#status")).to_have_text("Black wins")


def test_an_experiments_snapshots_are_listed_under_their_arm_and_seed(page, runs):
    quick = {"steps": 2000, "milestones": 2, "score_games": 2, "games": 2, "against": "random"}
    plyground.experiment("tictactoe", {"trace": [0, 0.5]}, seeds=2, jobs=1, out=runs / "trial", **quick)
    play(page, "game=tictactoe")
    groups = page.get_by_label("O: kind").locator("optgroup[label$='runs/trial']")
    names = [f"arm-{arm}/seed-{n} (trace={t}) in runs/trial" for arm, t in ((1, 0.0), (2, 0.5)) for n in (1, 2)]
    assert groups.evaluate_all("groups => groups.map(group => group.label)") == names
    labels = groups.last.locator("option").all_text_contents()
    assert labels == [names[-1], f"step 1,000 of {names[-1]}", f"step 2,000 of {names[-1]}"]
    page.get_by_label("O: kind").select_option(label=labels[1])
    cell(page, 3).click()
    expect(page.locator("#thought")).to_contain_text("O chose")


def test_a_run_of_a_users_game_gets_a_note(page, runs):
    runs.mkdir(exist_ok=True)
    (runs / "own.safetensors").write_bytes(pack("checkpoint", 1, {"game": "hex-7x7"}, {}))
    play(page, "game=othello")
    expect(page.locator("#notes")).to_contain_text(re.compile("1 checkpoint is for hex-7x7.*--game py:"))


def test_a_limit_on_checkpoints_drops_snapshots_first_and_says_so(trained, tmp_path, monkeypatch):
    shutil.copytree(trained.run, tmp_path / "a")
    shutil.copy(trained.checkpoint, tmp_path / "z.safetensors")
    monkeypatch.setattr(catalogue, "MAX_CHECKPOINTS", 2)
    entries, (note,) = catalogue.Catalogue([tmp_path]).listing()
    assert [entry["name"].partition("/")[2] for entry in entries] == ["a/model.safetensors", "z.safetensors"]
    assert "Only 2 checkpoints" in note


def test_step_keeps_the_focus_and_a_phone_shows_each_message(page):
    page.refusals = 1
    page.set_viewport_size({"width": 360, "height": 560})
    play(page, "game=connect4&first=first&second=alphabeta:depth=2&paused=1")
    page.locator("#step").focus()
    for count in (2, 3):
        page.keyboard.press("Enter")
        expect(page.locator("#moves li")).to_have_count(count)
        expect(page.locator("#step")).to_be_focused()
    page.locator("#pasted").scroll_into_view_if_needed()
    page.get_by_label("Yellow: amount").fill("99")
    page.keyboard.press("Tab")
    page.locator("#pasted").scroll_into_view_if_needed()
    expect(page.locator("#message")).to_contain_text("The depth must be from 1")
    expect(page.locator("#message")).to_be_in_viewport(ratio=1)
    paste(page, "9")
    expect(page.locator("#paste-message")).to_be_in_viewport(ratio=1)


def test_a_bad_request_is_told_its_own_cause(page, client):
    fields = {"game": "othello", "moves": "", "player": "dqn", "checkpoint": "", "text": "f5", "name": "a.txt"}
    for route, names in {"think": "game moves player checkpoint", "read": "text name", "version": "checkpoint"}.items():
        for name in names.split():
            body = json.dumps(fields | {name: "a\ud800"})
            answer = client.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
            assert answer.status_code == 400 and re.match(f"{name}: .*lone surrogate", answer.json()["error"])
    assert client.post("/api/read", json=fields | {"text": "\r\n"}).json() == {"error": "a.txt is empty"}
    assert "k must be" in client.post("/api/line", json={"game": "mnk:k=1"}).json()["error"]
    play(page, "game=mnk:k=1")
    expect(page.locator("#message")).to_contain_text("k must be")


def test_no_request_runs_a_program(page, client, tmp_path):
    (program := tmp_path / "bot.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef agent(a, b): return 0")
    for kind in ("kaggle", " Kaggle ", "gtp", "nboard", "py"):
        answer = client.post("/api/think", json={"game": "connect4", "player": f"{kind}:{program}"})
        assert answer.status_code == 400 and "runs a program" in answer.json()["error"]
    play(page, urlencode({"game": "connect4", "moves": "4", "second": f"kaggle:{program}"}))
    expect(page.locator("#message")).to_contain_text("this page does not have kaggle")
    assert not (tmp_path / "ran").exists()


def test_an_alphazero_checkpoint_plays_in_every_way(page, client, zero):
    assert peek(zero / "model.safetensors")["network"]["policy"]
    play(page, f"game=tictactoe&first=human&second-file={ZERO}")
    limit = page.get_by_label("O: limit")
    assert "engine" not in limit.inner_text()
    for strength, thought in {
        "none": "depth 1",
        "level": "depth 1",
        "depth": "depth 4",
        "mcts-sims": "200 nodes",
    }.items():
        limit.select_option(strength)
        cell(page, 4).click()
        expect(page.locator("#thought")).to_contain_text(thought)
        page.locator("#new").click()
        shows(page, "")
    page.reload()
    expect(page.get_by_label("O: amount")).to_have_attribute("max", "100000")
    assert seat(page, "O") == [f"file:{ZERO}", "mcts-sims", "200"]

    def think(spec):
        return client.post("/api/think", json={"game": "tictactoe", "player": spec, "checkpoint": ZERO}).json()

    assert think("mcts:sims=30")["nodes"] == 30
    assert think("mcts:time=0.02")["move"] in plyground.make_game("tictactoe").action_names
    assert "at most 10 s" in think("mcts:time=11")["error"]
    assert "100,000" in think("mcts:sims=100001")["error"]


def test_an_alphazero_checkpoint_cannot_be_exported_as_a_page(refused, zero, tmp_path):
    assert "only a pattern network" in refused("export", zero, "agent.html")
    assert not (tmp_path / "agent.html").exists()


def test_an_alphazero_checkpoint_gives_hints_and_a_review(page, zero):
    play(page, f"game=tictactoe&second=human&moves=a1+b1+a2+b2+c3&hints=1&hinter-file={ZERO}")
    expect(page.locator("#review-note")).to_contain_text("The review is complete")
    view = plyground.load_player(zero, "tictactoe").analyze(plyground.make_game("tictactoe").parse("a1b1a2b2c3"))
    shown = [float(cell(page, action).inner_text()) for action in view.action_values]
    assert shown == pytest.approx(list(view.action_values.values()), abs=0.0051)
    with page.expect_response("**/api/think") as answer:
        page.get_by_label("Hints: limit").select_option("mcts-sims")
    asked = answer.value.request.post_data_json
    assert (asked["player"], asked["checkpoint"]) == ("mcts:sims=200", ZERO)
    expect(page.locator("#worst")).to_contain_text("X's c3 lost")
