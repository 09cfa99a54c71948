"""The page never freezes, never changes a game unasked, and explains each game."""

import random
import re
from urllib.parse import urlencode

import pytest
from browsing import REFUSED, cell, moves_shown, paste, play, serving, shows
from helpers import random_game
from playwright.sync_api import expect

from plyground import make_game
from plyground.games.position import position_text

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web_faults")]
pytest_plugins = ["browsing"]

DOUBLE_JUMP = "game=checkers&second=human&moves=9-13+23-18+6-9+27-23+10-15+18-14"
GAMES = ("othello", "connect4", "tictactoe", "checkers", "kalah", "go")


@pytest.fixture(scope="module")
def url():
    with serving() as url:
        yield url


def message(page):
    return expect(page.locator("#message"))


def type_move(page, text):
    page.locator("#typed").fill(text)
    page.keyboard.press("Enter")


def opened(page, link):
    page.goto("about:blank")
    play(page, link)


def held(page, route):
    """The requests to a route, which wait until the test lets them go on."""
    waiting = []
    page.route(route, lambda one: waiting.append(one))
    return waiting


def test_what_is_typed_is_one_whole_turn_or_is_refused(page):
    opened(page, DOUBLE_JUMP)
    for text, said in (("?", "not a move"), ("15.", "not a move"), ("9x18x27 32x23", "more than one move")):
        type_move(page, text)
        message(page).to_contain_text(said)
    type_move(page, "4. 9x18x27!")
    shows(page, "9-13 23-18 6-9 27-23 10-15 18-14 9x18 18x27")


@pytest.mark.parametrize(
    ("game", "button", "move"), [("kalah", "#named button >> nth=2", "3"), ("go", "#extra", "pass")]
)
def test_a_double_click_is_one_move_and_no_control_shifts(page, game, button, move):
    opened(page, f"game={game}&second=human")
    places = [one.bounding_box() for one in page.locator(".play button:not(.cell)").all()]
    page.locator(button).dblclick(delay=120)
    shows(page, move)
    assert [one.bounding_box() for one in page.locator(".play button:not(.cell)").all()] == places


def test_the_chosen_strength_stays(page):
    opened(page, "game=connect4&second=dqn:level=4&moves=4+4")
    page.get_by_label("Yellow: kind").select_option("human")
    page.get_by_label("Red: kind").select_option("dqn")
    message(page).to_contain_text("Red is the built-in network (level 4)")
    page.get_by_role("button", name="New game").click()
    shows(page, "")
    page.get_by_role("button", name="Make it easier").click()
    page.get_by_role("button", name="Undo").click()
    shows(page, "4 4")
    expect(page.locator("#you")).to_have_text("You are Yellow, against level 2 of 10.")


def test_a_new_opponent_gives_its_own_reply(page):
    opened(page, "game=connect4&second=dqn")
    cell(page, 3).click()
    expect(page.locator("#moves li b")).to_have_count(2)
    assert moves_shown(page) != ["4", "1"]
    page.get_by_role("button", name="Undo").click()
    page.get_by_label("Yellow: kind").select_option("first")
    cell(page, 3).click()
    shows(page, "4 1")


def test_a_game_that_loads_slowly_replaces_no_later_choice(page):
    opened(page, "game=kalah&second=human")
    page.locator("#typed").fill("zz")
    waiting = held(page, "**/api/setup*")
    page.get_by_label("More games").select_option("go")
    page.get_by_role("button", name="Connect4").click()
    expect(page).to_have_title(re.compile("Connect4"))
    waiting[0].continue_()
    message(page).to_contain_text("Go is ready")
    expect(page).to_have_title(re.compile("Connect4"))
    assert page.locator("#typed").input_value() == ""


def test_a_loaded_game_stays_paused_and_keeps_its_notes(page):
    opened(page, "game=othello&second=first")
    text = '[Black "Zo\u00eb]\n[White "Bo"]\n1. f5 d6 *\n[Black "Cy"]\n1. f5 a1 *\n'
    text += '[Black "Di"]\n*\n[Black "Ed"]\n1. e6 f4 *'
    page.locator("#file").set_input_files({"name": "a.pgn", "mimeType": "text/plain", "buffer": text.encode("utf-16")})
    expect(page.locator("#stored option")).to_have_text([re.compile("Zo\u00eb - Bo"), re.compile("Ed")])
    page.locator("#stored").select_option("1")
    shows(page, "e6 f4")
    expect(page.locator("#paste-message")).to_have_text(re.compile(r"Di - White has no moves[\s\S]*the game 'Cy'"))
    page.locator("#board .legal").first.click()
    expect(page.locator("#status")).to_have_text("White to move (paused)")


def test_hints_come_back_with_the_server_and_silence_is_reported(page):
    page.route("**/api/think", lambda route: route.abort())
    opened(page, "game=connect4&second=human&hints=1")
    expect(page.locator("#hint-note")).to_contain_text("does not answer")
    page.unroute_all()
    expect(page.locator("#hint-note")).to_contain_text("higher is better")
    page.refusals = len(page.problems)
    waiting = held(page, "**/api/*")
    cell(page, 3).click()
    message(page).to_contain_text("suspended")
    page.unroute_all()
    shows(page, "4")
    message(page).to_have_text("")
    assert waiting


def test_each_ending_and_each_refusal_has_its_reason(page):
    walls = " ".join(f"f{row} g{row}" for row in range(1, 10))
    opened(page, urlencode({"game": "go", "second": "human", "moves": f"{walls} pass pass"}))
    expect(page.locator("#status")).to_have_text("Black wins by 19.5")
    message(page).to_contain_text("54 for Black, and 27 for White with 7.5 more")
    expect(page.locator("#board .first-territory")).to_have_count(45)
    opened(page, urlencode({"game": "go", "second": "human", "moves": "b9 c9 a8 d8 b7 c7 c8 b8"}))
    for point, said in ((11, "a ko may not"), (1, "b9 is taken")):
        cell(page, point).click()
        message(page).to_contain_text(said)
    down = " ".join(f"a{row} c{row}" for row in range(1, 11))
    opened(page, urlencode({"game": "hex", "second": "human", "moves": f"b1 k1 {down} a11"}))
    expect(page.locator("#board .winning")).to_have_count(11)
    opened(page, DOUBLE_JUMP)
    cell(page, 62).click()
    message(page).to_contain_text("a capture is possible")


def test_a_review_lists_my_own_moves_and_brings_the_board_into_view(page):
    page.set_viewport_size({"width": 390, "height": 664})
    moves = position_text(random_game(make_game("othello"), 3)[-1])
    opened(page, urlencode({"game": "othello", "second": "random", "moves": moves, "hints": 1}))
    expect(page.locator("#review-note")).to_contain_text("complete")
    mine = page.locator("#worst li").all_inner_texts()
    assert len(mine) > 5 and all("Black's" in text for text in mine)
    page.locator("#side").select_option("1")
    expect(page.locator("#worst li").first).to_contain_text("White's")
    page.locator("#worst button").last.click()
    expect(page.locator("#board")).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 664)])
def test_the_board_the_turn_and_the_buttons_are_on_one_screen(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    for game in ("go", "checkers", "connect4"):
        opened(page, f"game={game}")
        for part in ("#status", "#you", "#board", ".play .buttons"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_among_many_moves_only_the_best_show_a_value(page):
    opened(page, "game=gomoku&second=human&moves=h8&hints=1&hinter=alphabeta:depth=1")
    expect(page.locator("#board .note b")).to_have_count(5)
    page.locator("#seat1 .kind").select_option("alphabeta")
    expect(page.locator("#seat1 .amount")).to_have_value("2")


def _do_something(page, generator):
    """One thing that a person might do. None waits for the page."""
    click = "(node) => node.click()"

    def any_of(selector):
        found = page.locator(selector)
        found.evaluate_all(f"(all, at) => all.length && ({click})(all[at % all.length])", generator.randrange(10**6))

    def submit(box, form, texts):
        page.locator(box).evaluate("(node, text) => node.value = text", generator.choice(texts))
        page.locator(form).evaluate("(node) => node.requestSubmit()")

    def pick(selector, values):
        page.locator(selector).evaluate(
            "(node, value) => { node.value = value; if (node.value) node.dispatchEvent(new Event('change')); }",
            generator.choice(values),
        )

    generator.choice(
        [
            *[lambda: any_of("#board .legal, #board .movable")] * 4,
            lambda: any_of("#board .cell"),
            *[lambda: any_of(".play .buttons button:not([hidden]), #named button, #easier:not([hidden])")] * 2,
            lambda: any_of("#moves button, #worst button, #hints"),
            lambda: any_of("#games button"),
            lambda: pick("#games select", GAMES[3:]) if page.locator("#games select").count() else None,
            lambda: pick(f"#seat{generator.randrange(2)} .kind", ["human", "human", "random", "first", "dqn"]),
            lambda: submit("#typed", "#by-name", ["?", "15.", "a1 a2", "pass", "11-15", "3", "1-0", "e5"]),
            lambda: submit("#pasted", "#paste", ["f5 d6", "4 4 5", "[Event", "11-15 22-18", "3 1", "(;SZ[9];B[ee])"]),
        ]
    )()


@pytest.mark.parametrize("seed", range(2))
def test_after_random_deeds_and_bad_answers_the_game_can_go_on(page, seed):
    generator, fates, late = random.Random(seed), random.Random(-seed), []
    is_calm = True

    def answer(route):
        fate = 1 if is_calm else fates.random()
        if fate < 0.12:
            route.abort()
        elif fate < 0.18:
            route.fulfill(status=400, body="<html>")
        elif fate < 0.4:
            late.append(route)
        else:
            route.continue_()

    page.route("**/api/**", answer)
    opened(page, "game=connect4&second=random&hinter=alphabeta:depth=1")
    for _ in range(16):
        is_calm = False
        for _ in range(generator.randrange(1, 6)):
            _do_something(page, generator)
            assert all(re.search(REFUSED, problem) for problem in page.problems), page.problems
        is_calm = True
        while late:
            late.pop(generator.randrange(len(late))).continue_()

        # Whatever has happened, a person can take both seats and make a move.
        for seat in range(2):
            page.locator(f"#seat{seat} .kind").select_option("human")
        page.locator("#games [aria-pressed=true]").click()
        if re.search("wins|Draw|pass", page.locator("#status").inner_text()):
            page.get_by_role("button", name="New game").click()
            shows(page, "")
        ply = page.locator("#moves [aria-current]").inner_text()
        if not page.locator("#board .legal").count():
            page.locator("#board .movable").first.click()
        page.locator("#board .legal").first.click()
        expect(page.locator("#moves [aria-current]")).not_to_have_text(ply, use_inner_text=True)
        assert moves_shown(page)
        page.locator("#seat1 .kind").select_option("random")
    page.refusals = len(page.problems)


def test_a_paste_that_is_answered_late_replaces_no_later_move(page):
    opened(page, "game=connect4&second=human")
    waiting = held(page, "**/api/read")
    paste(page, "1 2 3")
    cell(page, 3).click()
    shows(page, "4")
    waiting[0].continue_()
    expect(page.locator("#paste-message")).to_contain_text("not opened")
    shows(page, "4")
