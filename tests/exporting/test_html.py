import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from browsing import CLIPPED, cell, moves_shown, paste, shows
from helpers import MUST_PASS, noisy_network, plane_bits, random_game, resaved
from move_list_cases import CASES, check_cases, mangled_lists, reading
from playwright.sync_api import expect

import plyground
from plyground.agents.networks.checkpoint import checkpoint_bytes
from plyground.agents.networks.pattern.network import PatternNetwork
from plyground.agents.networks.torch.network import TorchNetwork
from plyground.exporting import html as html_export
from plyground.games.position import position_text
from plyground.games.registry import GAMES
from plyground.web.views import line_view, thought_view

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("html")]
pytest_plugins = ["browsing"]

VARIANTS = [
    "connect4:rows=5,columns=8,k=3",
    "connect4:rows=3,columns=19,k=3",
    "mnk:rows=3,columns=4,k=3",
    "mnk:rows=5,columns=7,k=4",
    "gomoku",
    "othello:size=6",
    "othello:size=10",
]
ANSWERS = """async ([moves, plies]) => {
  const api = await import("api.js");
  const texts = plies.map((ply) => moves.slice(0, ply).join(" "));
  const last = async (text) => (await import("notation.js")).parse(api.rules, text).at(-1);
  const values = async (text) => api.network.options(api.rules, await last(text)).map(({ value }) => value);
  const thoughts = texts.map((text) => api.think("", text, { spec: "dqn" }, true));
  return [await api.line("", moves.join(" "), 0), await Promise.all(texts.map(values)), await Promise.all(thoughts)];
}"""
PLANES = """async (texts) => {
  const [{ rules }, { parse }, { writePlanes }] = await Promise.all(
    ["api.js", "notation.js", "planes.js"].map((name) => import(name)),
  );
  return texts.map((text) => {
    const bits = new Uint8Array(8 * rules.startCells.length);
    writePlanes(rules, parse(rules, text).at(-1), bits);
    return bits.join("");
  });
}"""
READINGS = """async ([facts, seats, texts]) => {
  const rules = (await import("rules.js")).makeRules(facts);
  const { parsePasted } = await import("pasted.js");
  const { storedView } = await import("views.js");
  return texts.map((text) => {
    try {
      return parsePasted(rules, text).games.map((one) => storedView(rules, seats, one));
    } catch (error) {
      return error.message;
    }
  });
}"""


def export_without_levels(source, path):
    """Measuring the levels takes longest."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html_export, "ladder", lambda network: np.ones(10))
        plyground.export(source, path, force=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def url(folder):
    """The shipped networks' pages. `page` fails a test that loads anything from elsewhere."""
    plyground.export("connect4", folder / "connect4.html")
    for name in GAMES.keys() - {"connect4"}:
        export_without_levels(name, folder / f"{name}.html")
    return f"{folder.as_uri()}/"


def saved(network, path):
    path.write_bytes(checkpoint_bytes(network, {}, 0, 0))
    return path


@pytest.mark.parametrize("name", [*GAMES, *VARIANTS])
def test_the_page_has_pythons_rules_and_values(page, url, folder, tmp_path, name):
    game, file = plyground.make_game(name), f"{name if name in GAMES else 'variant'}.html"
    source = "dqn" if name in GAMES else saved(noisy_network(game), tmp_path / "noise.safetensors")
    if name not in GAMES:
        export_without_levels(source, folder / file)
    page.goto(url + file)
    expect(page).to_have_title(f"{game.title} · Plyground")
    player = plyground.load_player(source, game)
    games = [random_game(game, seed) for seed in range(2 if game.is_small else 1)]
    for *positions, final in games:
        plies = list(range(len(positions)))[:: -1 if game.is_small else -15]
        line, values, thoughts = page.evaluate(ANSWERS, [position_text(final).split(), plies])
        assert line == line_view(final, 0)
        for ply, found, thought in zip(plies, values, thoughts, strict=True):
            assert found == pytest.approx(list(player.analyze(positions[ply]).action_values.values()), abs=1e-4)
            standings = thought_view(player, positions[ply], True)["standings"]
            assert thought["standings"] == pytest.approx(standings, abs=1e-4)


@pytest.mark.parametrize("name", ["connect4", "othello"])
def test_the_page_has_the_planes_that_only_a_new_network_reads(page, url, name):
    game = plyground.make_game(name)
    page.goto(f"{url}{name}.html")
    expect(page).to_have_title(f"{game.title} · Plyground")
    for seed in range(20 if name == "connect4" else 3):
        positions = random_game(game, seed)[:-1]
        expected = plane_bits(positions)[..., game.squares.ravel()].reshape(len(positions), -1)
        found = page.evaluate(PLANES, list(map(position_text, positions)))
        assert found == ["".join(map(str, bits)) for bits in expected]


def test_seats_hints_undo_and_the_address(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{url}connect4.html")
    cell(page, 3).click()
    expect(page.locator("#moves li")).to_have_count(3)
    view = plyground.load_player("dqn", "connect4").analyze(plyground.make_game("connect4").parse("4"))
    assert view.action_values[int(moves_shown(page)[1]) - 1] == pytest.approx(view.value, abs=1e-4)
    page.locator("#undo").click()
    page.locator("#hints").check()
    page.reload()
    expect(page.locator("#board .best")).to_have_accessible_name(re.compile("^column 4, row 1"))
    expect(page.locator("#moves .ahead")).to_have_count(2)
    assert page.evaluate(CLIPPED) == [False]
    page.get_by_label("Yellow: kind").select_option("human")
    page.get_by_label("Red: kind").select_option("dqn")
    page.locator("#new").click()
    shows(page, "4")


def test_a_level_plays_as_pythons_does(page, url):
    page.goto(f"{url}connect4.html")
    expect(page.locator("#status")).to_have_text("Red to move")
    position, count = plyground.make_game("connect4").parse("4 4 3"), 1500
    script = """async (count) => {
      let seed = 1;
      Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
      const { think } = await import("api.js");
      const thoughts = Array.from({ length: count }, () => think("", "4 4 3", { spec: "dqn:level=3" }));
      return (await Promise.all(thoughts)).map(({ move }) => move - 1);
    }"""
    player = plyground.load_player("dqn:level=3", "connect4", 0)
    ours, pythons = page.evaluate(script, count), [player.act(position) for _ in range(count)]
    assert len(set(ours)) > 2
    assert np.bincount(ours, minlength=7) == pytest.approx(np.bincount(pythons, minlength=7), abs=0.05 * count)


def test_links_and_pasted_moves(page, url):
    page.goto(f"{url}othello.html#game=othello&second=human&moves={MUST_PASS}")
    expect(page.locator("#message")).to_have_text("Black had no move, and passed.")
    paste(page, "\ufeff1. F5 D6\n2. C3, d3\n\n")
    shows(page, "f5 d6 c3 d3")
    read = 'async (texts) => Promise.all(texts.map((text) => import("api.js").then(({ read }) => read("", { text }))))'
    texts = [
        *resaved("f5 d6\nc3 d3\n"),
        "f5-d6|c3!/d3?",
        '[Event "Cup 2024"]\n1. f5 d6 2. c3 d3 1-0',
        "Game 1\nf5d6c3d3",
    ]
    assert {one["games"][0]["moves"] for one in page.evaluate(read, texts)} == {"f5 d6 c3 d3"}
    for text, message in (("f5d6\nc3a1", "move 4: a1 is illegal"), ("f5 d6\nf5 f6", "the first of 2 games")):
        paste(page, text)
        expect(page.locator("#paste-message")).to_contain_text(message)
    for link, message in (("game=connect4", "plays only Othello"), ("second=engine:time=1", "does not have engine")):
        page.goto(f"{url}othello.html#{link}")
        expect(page.locator("#message")).to_contain_text(message)


def test_the_page_reads_move_lists_as_python_does(page, url):
    """The shared cases, and then mangled lists, on which the two readers must agree."""
    page.goto(f"{url}connect4.html#moves=4")
    expect(page.get_by_label("Yellow: amount")).to_have_value("10")
    for name, cases in CASES.items():
        game = plyground.make_game(name)
        texts = [text for text, _ in cases["read"] + cases["refused"]] + mangled_lists(game, 150)
        answers = dict(
            zip(texts, page.evaluate(READINGS, [html_export._rules(game), game.seat_names, texts]), strict=True)
        )
        check_cases(cases, answers.get)
        for text, answer in answers.items():
            pythons = reading(game, text)
            assert answer == pythons or (isinstance(answer, str) and isinstance(pythons, str)), text
    paste(page, "1. 4 4    3. 1 0-1\n2. 5 3")
    shows(page, "4 4 5 3 1")
    expect(page.locator("#status")).to_have_text("Yellow wins, as recorded")


def test_names_stay_text_and_a_cut_file_says_so(page, url, folder, cli, tmp_path):
    name = "<!--<script><img src=x onerror=alert(1)>"
    shutil.copy(html_export.SHIPPED / "tictactoe.safetensors", tmp_path / f"{name}.safetensors")
    written = cli("export", f"{name}.safetensors", folder / "named.HTML", "--json").json
    text = (folder / "named.HTML").read_text("utf-8")
    assert written["bytes"] == len(text.encode()) and str(tmp_path) not in text
    page.goto(f"{url}named.HTML")
    expect(page.locator("#notes")).to_contain_text(name)
    assert page.locator("main img").count() == 0
    (folder / "cut.html").write_text(text[:-5000], "utf-8")
    page.goto(f"{url}cut.html")
    expect(page.locator("#status")).to_have_text("This file is damaged or cut short.")


def test_a_static_host_is_asked_for_the_one_file(tab, folder):
    asked = []

    class Host(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder.parent)) as host,
        tab.context.new_page() as page,
    ):
        Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{host.server_port}/{folder.name}/tictactoe.html#moves=a1")
            shows(page, "a1 b2")
        finally:
            host.shutdown()
    assert asked == [f"/{folder.name}/tictactoe.html"]


def test_what_a_page_cannot_hold_is_refused(refused, tmp_path):
    saved(PatternNetwork.fresh(plyground.make_game("kalah"), 32, np.random.default_rng(0)), tmp_path / "k.safetensors")
    saved(TorchNetwork.fresh(plyground.make_game("tictactoe"), "policy-mlp", 8, 0), tmp_path / "t.safetensors")
    assert "none for kalah" in refused("export", "k.safetensors", "a.html")
    assert "only a pattern network" in refused("export", "t.safetensors", "a.html")
    assert "only a Kaggle agent can search" in refused("export", "othello", "a.html", "--search")
    assert not (tmp_path / "a.html").exists()
    (tmp_path / "a.html").write_text("mine")
    assert "--force" in refused("export", "tictactoe", "a.html") and (tmp_path / "a.html").read_text() == "mine"


def test_a_friend_sees_their_side_and_an_easier_game_even_in_an_iframe(page, url, folder):
    (folder / "notebook.html").write_text("<body>", encoding="utf-8")
    page.goto(url + "notebook.html")
    source = (folder / "connect4.html").read_text(encoding="utf-8")
    page.evaluate(
        "(srcdoc) => document.body.replaceChildren("
        "Object.assign(document.createElement('iframe'), { srcdoc, width: 900, height: 700 }))",
        source,
    )
    frame = page.frame_locator("iframe")
    expect(frame.locator("#you")).to_have_text("You are Red, against level 10 of 10.")
    frame.get_by_role("button", name="Make it easier").click()
    expect(frame.locator("#you")).to_contain_text("level 6 of 10")
    frame.locator('[data-cell="3"]').click()
    expect(frame.locator("#moves li b")).to_have_count(2)
