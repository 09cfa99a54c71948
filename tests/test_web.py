import asyncio
import mimetypes
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from helpers import MUST_PASS, PLYGROUND, ROOT
from playwright.sync_api import expect, sync_playwright
from starlette.responses import FileResponse

from plyground.web import app as web_app

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
AWKWARD = "<img src=x onerror=alert(1)>.safetensors"
expect.set_options(timeout=60_000)  # A bot's first move may have to compile.


@pytest.fixture(scope="module")
def url(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "nets"
    shutil.copytree(trained.run, folder / "run")
    shutil.copy(trained.checkpoint, folder / AWKWARD)
    (folder / "outside.safetensors").symlink_to(trained.checkpoint)
    command = [*PLYGROUND, "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed, so the page itself is not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, url):
    context = browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"])
    page, problems = context.new_page(), []
    page.refusals = 0  # Chromium logs each refused request as an error.
    page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: None if request.url.startswith(url) else problems.append(request.url))
    yield page
    context.close()
    assert len(problems) == page.refusals and all("status of 400" in problem for problem in problems), problems


def moves_shown(page):
    return page.locator("#moves li small").evaluate_all("nodes => nodes.map(node => node.nextSibling.data)")


def cell(page, number):
    return page.locator(f'#board [data-cell="{number}"]')


def test_a_whole_game(page, game):
    page.goto("/")
    page.get_by_role("button", name=game.title).click()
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
    expect(page.locator("#moves [aria-current]")).to_have_text("7g7")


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
    expect(page.locator("#moves li")).to_have_text(["start", "12", "21"])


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
    assert "nets/run/model.safetensors" in names and not any("outside" in name or "resume" in name for name in names)
    players = [
        "py:os:system",
        "gtp:true",
        "human",
        trained.checkpoint,
        f"dqn:path={trained.run}",
        f"dqn: PATH = {trained.run}",
        "mcts:time=11",
    ]
    files = [trained.checkpoint, "nets/outside.safetensors", "nets/run/../run/model.safetensors"]
    for asked in [
        *({"player": player} for player in players),
        *({"player": "dqn", "checkpoint": file} for file in files),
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


def test_a_port_in_use_and_a_missing_folder(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refused("serve", "--port", taken.getsockname()[1])
    assert "not a folder" in refused("serve", "nowhere", "--port", 0)


def test_scripts_are_served_as_scripts_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    web_app.make_app([], "127.0.0.1")
    assert FileResponse(ROOT / "web/static/main.js").media_type == "text/javascript"
