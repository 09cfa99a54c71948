import asyncio
import mimetypes
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import httpx
import numpy as np
import pytest
from browsing import CLIPPED, cell, moves_shown, paste, play, serving, shows
from helpers import MUST_PASS, ROOT, WINDOWS, late_position, random_game
from marionette_driver import Wait
from marionette_driver.keys import Keys
from playwright.sync_api import expect
from starlette.responses import FileResponse

from plyground import export, make_game
from plyground.games.position import position_text
from plyground.web import app as web_app

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web")]
pytest_plugins = ["browsing"]


RUN = "connect4-20260101-120000"
AWKWARD = "&lt;img&gt;.safetensors" if WINDOWS else "<img src=x onerror=alert(1)>.safetensors"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served") / "nets"


@pytest.fixture(scope="module")
def url(trained, folder):
    shutil.copytree(trained.run, folder / RUN)
    shutil.copy(trained.checkpoint, folder / AWKWARD)
    if not WINDOWS:  # There, a link needs an administrator.
        (folder / "outside.safetensors").symlink_to(trained.checkpoint)
    with serving(folder, "--game", "py:examples.hex:GAME") as url:
        yield url


def test_a_whole_game(page, game):
    page.goto("/#second=dqn&game=othello")
    page.get_by_role("button", name=game.title, exact=True).click()
    expect(page).to_have_title(re.compile(game.title))
    position = game.start()
    while not position.is_over:
        expect(page.locator("#board .legal")).to_have_count(len(position.legal_actions()))
        page.locator("#board .legal").last.click()
        page.wait_for_function(
            f"""() => document.querySelectorAll('#moves li').length > {len(position.moves) + 1}
            && /^({game.seat_names[0]} to move|.* wins|Draw)$/.test(document.getElementById('status').textContent)"""
        )
        position = game.parse(" ".join(moves_shown(page)))
    expect(page.locator("#status")).to_have_text(f"{game.seat_names[1]} wins")
    assert position.winner == 1
    expect(page.locator("#board .piece.second")).to_have_count(int((position.board() < 0).sum()))
    assert (page.locator("#board .winning").count() >= 3) == bool(game.lines)
    expect(page.locator("#thought")).to_contain_text("nodes")


def test_flips_illegal_clicks_and_a_pass(page):
    page.goto(f"/#game=othello&second=human&moves={MUST_PASS[:-3]}")
    expect(cell(page, 61)).to_have_accessible_name("f8, empty, legal, flips 1")
    cell(page, 0).click()
    expect(page.locator("#message")).to_contain_text("a1 is not a legal move")
    cell(page, 61).click()
    expect(page.locator("#message")).to_have_text("Black had no move, and passed.")
    expect(page.locator("#status")).to_have_text("White to move")
    page.locator("#undo").click()
    expect(page.locator("#moves [aria-current]")).to_have_text("7. g7")


def test_undo_redo_reload_and_two_tabs(page):
    page.goto("/#game=connect4&second=first")
    for count, key in enumerate("45", start=1):
        expect(page.locator("#status")).to_have_text("Red to move")
        page.keyboard.press(key)
        expect(page.locator("#board .piece.second")).to_have_count(count)
    expect(page.locator("#miniature .piece.second")).to_have_count(1)
    page.keyboard.press("u")
    other = page.context.new_page()
    other.goto(page.url)
    page.reload()
    for tab in (page, other):
        expect(tab.locator("#board .piece.first")).to_have_count(1)
    other.locator("#new").click()
    page.locator("#redo").click()
    expect(other.locator("#board .piece.first")).to_have_count(0)
    assert moves_shown(page) == ["4", "1", "5", "1"]
    page.locator("#moves button").nth(0).click()
    cell(page, 0).focus()
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#moves li")).to_have_text(["start", "1. 2", "2. 1"])


def test_a_late_reply_is_dropped(page, client):
    reply = client.post("/api/think", json={"game": "connect4", "moves": "4", "player": "first"}).json()
    held = []
    page.route("**/api/think", lambda route: held.append(route))
    page.goto("/#game=connect4")
    for leave in ("#undo", "#new"):
        with page.expect_request("**/api/think"):
            cell(page, 3).click()
        expect(page.locator("#status")).to_contain_text("thinking")
        page.locator(leave).click()
        held.pop().fulfill(json=reply)
        page.wait_for_timeout(200)
        expect(page.locator("#status")).to_have_text("Red to move")
        assert page.locator("#board .piece.first, #board .piece.second").count() == 0


def test_pasting_and_copying(page):
    page.refusals = 2
    page.goto("/#game=othello&second=human&moves=f5+a1")
    expect(page.locator("#message")).to_contain_text("move 2")
    for text, shown in (("1. F5 D6, 2. C3", ""), ("f5 <b>x</b>", "move 2: '<' is not a move")):
        page.locator("#pasted").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#paste-message")).to_contain_text(shown)
        expect(page.locator("#moves li")).to_have_count(4)
    page.locator("#copy-moves").click()
    expect(page.locator("#paste-message")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "f5 d6 c3"


def test_hints_and_the_chart(page):
    page.goto("/#game=tictactoe&second=human&moves=a1+b1&hinter=solver")
    page.locator("#hints").check()
    expect(cell(page, 4)).to_have_text("+1")
    expect(cell(page, 2)).to_have_text("0")
    expect(page.locator("#chart .curve")).to_have_attribute("points", re.compile(r"^\S+,48 \S+,48 \S+,6$"))


def test_watching_two_bots_on_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/#game=connect4&first=first&paused=1")
    page.get_by_label("Yellow: kind").select_option(label=f"nets/{AWKWARD}")
    page.get_by_label("Yellow: limit").select_option("depth")
    for count in (2, 3):
        page.locator("#step").click()
        expect(page.locator("#moves li")).to_have_count(count)
    expect(page.locator("#thought")).to_contain_text("depth 4")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340 and page.locator("main img").count() == 0
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#status")).to_have_text("Yellow wins")


@pytest.mark.parametrize("lose", ["tab", "new", "load", "branch"])
@pytest.mark.parametrize("way_back", ["undo", "back"])
def test_a_replaced_game_comes_back(page, lose, way_back):
    play(page, "game=othello&second=human&moves=f5+d6+c3+d3")
    if lose == "branch":
        page.locator("#moves button").nth(1).click()
        cell(page, 45).click()
    elif lose == "load":
        paste(page, "e6")
    else:
        page.get_by_role("button", name="Connect4" if lose == "tab" else "New game").click()
    shows(page, {"branch": "f5 f6", "load": "e6"}.get(lose, ""))
    page.go_back() if way_back == "back" else page.locator("#undo").click()
    shows(page, "f5 d6 c3 d3")


def test_a_stored_game_is_stepped_through_and_never_cut(page):
    page.refusals = 1
    play(page, "game=othello&second=first")
    places = page.locator(".play button:not(.cell)").evaluate_all
    before = places("nodes => nodes.map(node => JSON.stringify(node.getBoundingClientRect()))")
    paste(page, "f5 d6 c3 d3 c4")
    expect(page.locator("#status")).to_have_text("White to move (paused)")
    paste(page, "...")
    expect(page.locator("#paste-message")).to_contain_text("holds no move")
    page.locator("#moves button").nth(1).click()
    assert places("nodes => nodes.map(node => JSON.stringify(node.getBoundingClientRect()))") == before
    page.locator("#step").click()
    expect(page.locator("#moves [aria-current] b")).to_have_text("d6")
    page.locator("#copy-moves").click()
    expect(page.locator("#paste-message")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "f5 d6 c3 d3 c4"
    page.locator("#moves button").nth(1).click()
    page.get_by_role("button", name="Resume").click()
    shows(page, "f5 d6 c3 d3 c4 b3")


def test_a_file_of_games_is_listed(page):
    play(page, "game=othello")
    text = '[Black "<b>A</b>"]\n1. f5 d6\n\n[Black "C"]\n1. e6 f4 2. e3 *\n'
    page.locator("#file").set_input_files({"name": "club.pgn", "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#stored option").first).to_contain_text("<b>A</b> - White")
    page.locator("#stored").select_option(index=1)
    shows(page, "e6 f4 e3")


@pytest.mark.parametrize("hinter", ["dqn", "alphabeta:depth=2"])
def test_the_chart_and_the_list_blame_the_moves_that_review_does(page, cli, hinter):
    positions = random_game(make_game("othello"), 3)
    moves = position_text(positions[-1])
    (review,) = cli("review", "othello", moves, "--player", hinter, "--worst", 99, "--json").json["reviews"]
    play(page, urlencode({"game": "othello", "second": "human", "moves": moves, "hints": 1, "hinter": hinter}))
    curve = page.locator("#chart .curve")
    expect(curve).to_have_attribute("points", re.compile(rf"^(\S+ ){{{len(positions) - 1}}}\S+$"))
    heights = [-float(point.split(",")[1]) / 42 for point in curve.get_attribute("points").split()]
    for move, before, after in zip(review["judged"], heights, heights[1:], strict=False):
        drop = (before - after) * (1 - 2 * move["seat"])
        assert -0.0401 <= drop <= move["loss"] + 0.0401
        assert len(positions[move["ply"] - 1].legal_actions()) > 1 or drop == 0
    assert max(abs(np.diff(heights))) > 0.2
    worst = sorted(review["worst"], key=lambda move: -move["loss"])
    expect(page.locator("#worst li")).to_have_text(
        [re.compile(rf"^{m['ply']}\. .* {m['action']} lost {m['loss']:.2f}") for m in worst]
    )
    page.locator("#worst button").first.click()
    expect(page.locator("#moves [aria-current] small")).to_have_text(f"{worst[0]['ply'] - 1}.")


def test_solver_hints_go_on_past_a_position_out_of_reach(page):
    moves = position_text(late_position(make_game("othello"), 0, 12))
    play(
        page,
        urlencode({"game": "othello", "second": "human", "moves": moves, "ply": 2, "hints": 1, "hinter": "solver"}),
    )
    expect(page.locator("#hint-note")).to_contain_text("squares or fewer")
    expect(page.locator("#chart .curve")).to_have_attribute("points", re.compile(r"(\S+ ){3}"))


@pytest.mark.parametrize("width, height", [(320, 640), (360, 740), (390, 844), (740, 360), (1280, 800)])
def test_no_text_is_clipped(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    play(page, "game=othello&first=alphabeta:depth=4&second=minimax:depth=3&paused=1&hints=1&moves=f5+d6")
    assert page.evaluate(CLIPPED) == [False]
    if width > 1000:
        play(page, f"game=connect4&second-file=nets/{RUN}/model.safetensors")
        expect(page.get_by_label("Yellow: kind").locator(":checked")).to_have_text(f"nets/{RUN}")
        assert page.evaluate(CLIPPED) == [False]


def test_failed_requests_lose_nothing_and_can_be_repeated(page):
    page.refusals = 2
    play(page, f"game=othello&second=human&moves={MUST_PASS}&ply=8&paused=1")
    page.route("**/api/line", lambda route: route.fulfill(status=400, body="<html>"), times=1)
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#message")).to_contain_text("answer cannot be read (status 400)")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#status")).to_have_text("White to move")
    expect(page.locator("#board .last")).to_have_accessible_name(re.compile("^f8"))

    play(page, f"game=connect4&second-file=nets/{RUN}/model.safetensors")
    expect(page).to_have_title(re.compile("Connect4"))
    page.route("**/api/line", lambda route: route.fulfill(status=400, json={"error": "No."}), times=1)
    page.get_by_role("button", name="Othello", exact=True).click()
    expect(page.locator("#message")).to_have_text("No.")
    expect(page.get_by_label("Yellow: kind")).to_have_value(f"file:nets/{RUN}/model.safetensors")


def test_messages_and_refused_amounts_do_not_linger(page):
    page.refusals, held = 1, []
    page.route("**/api/think", lambda route: held.append(route), times=1)
    play(page, "game=connect4&second=alphabeta:depth=24")
    paste(page, "1. 4 4 2. 9")
    expect(page.locator("#paste-message")).to_have_text(re.compile("^move 2: '9'"))
    page.get_by_role("button", name="Four-in-a-line").click()
    expect(page.locator("#about")).to_contain_text("Diagonals do not count")
    expect(page.locator("#paste-message")).to_be_empty()
    amount = page.get_by_label("O: amount")
    expect(amount).to_have_value("9")
    for typed, kept in (("99", "9"), ("1", "1")):
        amount.fill(typed)
        page.keyboard.press("Tab")
        expect(amount).to_have_value(kept)
        expect(page.get_by_label("O: evaluation")).to_be_focused()
    with page.expect_request("**/api/think"):
        cell(page, 0).click()
    cell(page, 9).click()
    expect(page.locator("#message")).to_contain_text("It is O's turn")
    expect(page.locator("#step")).to_be_disabled()
    held.pop().continue_()
    expect(page.locator("#status")).to_have_text("X to move")
    expect(page.locator("#message")).to_be_empty()
    expect(cell(page, 0)).to_have_class(re.compile("last-before"))


def test_hints_follow_a_checkpoint_that_is_trained_further(page, folder, trained):
    shutil.copy(trained.checkpoint, folder / "growing.safetensors")
    play(page, "game=connect4&hints=1&hinter-file=nets/growing.safetensors")
    expect(cell(page, 38)).to_have_text(re.compile(r"\d"))
    before = cell(page, 38).text_content()
    shutil.copy(ROOT / "checkpoints/connect4.safetensors", folder / "new.tmp").replace(folder / "growing.safetensors")
    expect(cell(page, 38)).not_to_have_text(re.compile(f"^({re.escape(before)})?$"))


def test_one_press_is_one_move(page):
    play(page, "game=connect4&second=human")
    cell(page, 3).click()
    shows(page, "4")
    cell(page, 3).dispatch_event("click", {"detail": 2})
    for _ in range(3):
        page.keyboard.down("5")
        shows(page, "4 5")
    page.keyboard.up("5")
    page.keyboard.press("1")
    expect(page.locator("#moves li")).to_have_text(["start", "1. 4", "2. 5", "3. 1"])


def test_choosing_seats_starts_nothing_and_offers_only_what_works(page):
    play(page, "game=othello")
    expect(page.get_by_label("White: limit")).to_have_value("level")
    assert "Solver" not in page.get_by_label("White: kind").inner_text()
    page.get_by_label("Black: kind").select_option("first")
    page.get_by_label("Black: kind").focus()
    for key in "hr":
        page.keyboard.press(key)
    page.locator("#new").click()
    expect(page.locator("#hints")).to_be_checked()
    expect(page.get_by_label("Black: kind")).to_have_value("first")
    expect(page.locator("#status")).to_have_text("Black to move (paused)")
    shows(page, "")


@pytest.mark.parametrize("name, cell_number", [("hex-7x7", 24), ("othello:size=4", 1)])
def test_a_game_with_no_shipped_network(page, name, cell_number):
    play(page, f"game={name}")
    assert "Network" not in page.locator("#seat1 .kind").inner_text()
    cell(page, cell_number).click()
    expect(page.locator("#thought")).to_contain_text(" nodes")


def test_a_request_cannot_import_a_game(client):
    answer = client.post("/api/line", json={"game": "py:examples.hex:GAME"})
    assert answer.status_code == 400 and "--game" in answer.json()["error"]
    assert len(client.get("/api/setup", params={"game": "py:examples.hex:GAME"}).json()["games"]) == 5


def test_foreign_and_oversized_requests(client):
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'self'")
    assert client.get("/", headers={"Host": "other.example"}).status_code == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert client.post("/api/line", json={"game": "othello"}, headers={"Origin": origin}).status_code == 403
    assert client.post("/api/line", json={"game": "othello", "moves": " " * 20_000}).status_code == 413
    assert client.post("/api/line", content=iter([b"{}"])).status_code == 411
    for body in (b"{", b"[" * 10_000, b'{"game": 3}', b'{"game": "\\ud800"}'):
        assert client.post("/api/line", content=body, headers={"Content-Type": "application/json"}).status_code == 400
    assert client.get("/%2e%2e/app.py").status_code == 404


def test_a_request_names_no_file_and_no_program(client, trained):
    names = [entry["name"] for entry in client.get("/api/setup").json()["checkpoints"]]
    assert f"nets/{RUN}/model.safetensors" in names and not any("outside" in name or "resume" in name for name in names)
    players = [
        "py:os:system",
        "gtp:true",
        "kaggle:submission.py",
        f"mcts:sims=5,path={trained.run}",
        "human",
        trained.checkpoint,
        f"dqn:path={trained.run}",
        f"dqn: PATH = {trained.run}",
        "mcts:time=11",
    ]
    files = [trained.checkpoint, "nets/outside.safetensors", f"nets/{RUN}/../{RUN}/model.safetensors"]
    for asked in [
        *({"player": player} for player in players),
        *({"player": player, "checkpoint": file} for file in files for player in ("dqn", "mcts:sims=5")),
        {"player": "alphabeta:depth=1", "checkpoint": f"nets/{RUN}/model.safetensors"},
    ]:
        answer = client.post("/api/think", json={"game": "connect4", **asked})
        assert answer.status_code == 400 and answer.json()["error"]


def test_an_abandoned_search_frees_its_place(client):
    def abandon(_):
        with pytest.raises(httpx.ReadTimeout):
            client.post("/api/think", json={"game": "connect4", "player": "mcts:time=10"}, timeout=0.2)

    assert client.post("/api/think", json={"game": "connect4", "player": "mcts:sims=1"}).status_code == 200
    with ThreadPoolExecutor(web_app.MAX_SEARCHES) as pool:
        list(pool.map(abandon, range(web_app.MAX_SEARCHES)))
    assert any(client.post("/api/think", json={"game": "connect4", "player": "dqn"}).is_success for _ in range(500))


def test_limits_on_searches(monkeypatch):
    monkeypatch.setattr(web_app, "GAMES", ())  # No network need be loaded ahead.
    transport = httpx.ASGITransport(web_app.make_app([], "127.0.0.1"))

    async def think(count, player):
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            asked = {"game": "connect4", "player": player}
            return await asyncio.gather(*(client.post("/api/think", json=asked) for _ in range(count)))

    monkeypatch.setattr(web_app, "MAX_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop.
        answers = pool.submit(asyncio.run, think(web_app.MAX_SEARCHES + 1, "minimax:depth=12")).result()
    assert sorted(answer.status_code for answer in answers) == [400] * web_app.MAX_SEARCHES + [429]
    assert "did not finish within the limit" in answers[0].json()["error"]
    transport.app.state.searches.stop()
    with ThreadPoolExecutor(1) as pool:
        (answer,) = pool.submit(asyncio.run, think(1, "minimax:depth=12")).result()
    assert answer.status_code == 503 and "has been stopped" in answer.json()["error"]


def test_a_port_in_use_and_a_missing_folder(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refused("serve", "--port", taken.getsockname()[1])
    assert "not a folder" in refused("serve", "nowhere", "--port", 0)


def test_scripts_are_served_as_scripts_whatever_the_system_says(monkeypatch):
    monkeypatch.setattr(web_app, "GAMES", ())
    mimetypes.add_type("text/plain", ".js")
    web_app.make_app([], "127.0.0.1")
    assert FileResponse(ROOT / "web/static/main.js").media_type == "text/javascript"


def test_pasting_back_reload_and_an_exported_page_in_firefox(firefox, url, tmp_path):
    def comes_to(moves):
        script = "return [...document.querySelectorAll('#moves li b')].map((node) => node.textContent).join(' ')"
        Wait(firefox, timeout=60).until(lambda driver: driver.execute_script(script) == moves)

    firefox.navigate(f"{url}#game=othello&second=human&moves=f5+d6")
    comes_to("f5 d6")
    box = firefox.find_element("id", "pasted")
    box.send_keys("1. E6! F4?")
    for key in "axv":  # Cut it, and paste it from the clipboard.
        box.send_keys(Keys.CONTROL + key)
    box.send_keys(Keys.ENTER)
    comes_to("e6 f4")
    firefox.refresh()
    comes_to("e6 f4")
    firefox.go_back()
    comes_to("f5 d6")
    export("tictactoe", tmp_path / "agent.html")
    firefox.navigate(f"{(tmp_path / 'agent.html').as_uri()}#moves=a1")
    comes_to("a1 b2")


def test_a_piece_moves_by_its_two_squares_with_mouse_or_keyboard(page):
    play(page, "game=tictactoe")
    page.get_by_label("More games").select_option("checkers")
    expect(page.locator("#about")).to_contain_text("jump to capture")
    play(page, "game=checkers&second=human&moves=9-13+23-18+6-9+27-23+10-15+18-14")
    expect(page.locator("#board .movable")).to_have_count(1)
    cell(page, 37).click()
    expect(page.locator("#message")).to_contain_text("marked pieces")
    page.locator("#board .movable").click()
    page.locator("#board .legal").click()
    expect(page.locator("#status")).to_have_text("Black to move again")
    expect(page.locator("#board .selected")).to_have_count(1)
    expect(page.locator("#board .capturable")).to_have_count(1)
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#moves li b").last).to_have_text("18x27")
    page.locator("#typed").fill("32X23")
    page.keyboard.press("Enter")
    expect(page.locator("#moves li b").last).to_have_text("32x23")
    kings = next(p for seed in range(9) for p in random_game(make_game("checkers"), seed) if 2 in p.board())
    play(page, urlencode({"game": "checkers", "second": "human", "moves": position_text(kings)}))
    expect(page.get_by_label(re.compile("Black king")).locator(".king")).to_have_count(1)


def test_a_move_is_made_by_its_name_or_its_pit(page):
    play(page, "game=kalah&second=human")
    page.locator("#named button").nth(2).click()
    expect(page.locator("#status")).to_have_text("South to move again")
    cell(page, 17).click()
    expect(page.locator("#status")).to_have_text("North to move")
    cell(page, 5).click()
    shows(page, "3 1 2")
    expect(cell(page, 15)).to_have_accessible_name(re.compile("^South, holds 1"))
    play(page, "game=go&second=human")
    page.get_by_role("button", name="pass", exact=True).click()
    expect(page.locator("#message")).to_have_text("Black passed.")


def test_a_search_counts_whole_turns_where_a_turn_has_several_steps(page):
    play(page, "game=kalah&second=human")
    page.locator("select.kind").nth(1).select_option("alphabeta")
    expect(page.locator("select.limit").nth(1)).to_have_value("turns")
    expect(page.locator("input.amount").nth(1)).to_have_value("4")
    page.locator("#named button").nth(0).click()
    expect(page.locator("body")).to_contain_text("depth 4")
    play(page, "game=connect4&second=alphabeta:turns=2")
    expect(page.locator("select.limit").nth(1)).to_have_value("depth")


def test_small_cells_take_two_taps_on_a_phone(tab, url):
    with tab.context.browser.new_context(
        base_url=url, viewport={"width": 360, "height": 740}, has_touch=True
    ) as context:
        play(page := context.new_page(), "game=hex&second=human")
        first, below = (cell(page, number).bounding_box() for number in (0, 11))
        assert below["x"] - first["x"] == pytest.approx(first["width"] / 2, abs=1.5)
        cell(page, 120).tap()
        expect(page.locator("#message")).to_have_text("Tap again to play k11.")
        cell(page, 120).tap()
        shows(page, "k11")
        assert page.evaluate(CLIPPED) == [False]
