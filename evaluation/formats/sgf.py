"""SGF, and the Generic Game Format of the Othello servers, which has SGF's syntax with a whole game in one node."""

import re
from collections.abc import Iterator

from sgfmill import sgf_grammar

from ...core.errors import PlygroundError, quote
from ...games.game import Game, Position, must_pass, play_written
from .records import PlayedGame, result_text

_STARTS = re.compile(r"\(\s*;\s*[A-Za-z]+\s*\[")
_PASSES = ("", "tt", "pa", "pass", "--")

Properties = list[tuple[str, str]]


def is_sgf(head: str) -> bool:
    return _STARTS.search(head) is not None


def read_sgf(game: Game, source: str, text: str) -> Iterator[tuple[int, PlayedGame]]:
    """Each game's main line, with the game's number."""
    data, at, number = text.encode(errors="replace"), 0, 0
    while True:
        tokens, at = sgf_grammar.tokenise(data, at)  # Its tree would lose the order of the moves within a GGF node.
        if not tokens:
            return
        number += 1
        try:
            yield number, _played(game, _main_line(tokens))
        except PlygroundError as error:
            raise PlygroundError(f"{source}, game {number}: {error}") from None


def _main_line(tokens: list[tuple[str, bytes]]) -> Properties:
    """The first variation is the main one, so the main line ends at the first closing bracket."""
    if tokens.count(("D", b"(")) != tokens.count(("D", b")")):
        raise PlygroundError("it is cut short, or holds text that is not SGF")
    properties, name = [], ""
    for kind, token in tokens[: tokens.index(("D", b")"))]:
        if kind == "I":
            name = token.decode()
        elif kind == "V":
            properties.append((name, sgf_grammar.simpletext_value(token).decode(errors="replace").strip()))
    return properties


def _played(game: Game, properties: Properties) -> PlayedGame:
    facts = dict(reversed(properties))
    if facts.get("GM", "1").lower() not in ("2", "othello", "reversi"):
        raise PlygroundError(f"it is not a game of Othello: its GM is {quote(facts.get('GM', '1'))}")
    size = re.match(r"\D*(\d*)", facts.get("SZ") or facts.get("BO") or "8")
    if size is None or size[1] != str(game.rows) or "a" in facts.get("TY", ""):
        raise PlygroundError(f"its board or its rules are not those of {game.name}")
    position = _start(game, facts, properties)
    moves = [(name, value) for name, value in properties if name in ("B", "W")]
    for number, (colour, value) in enumerate(moves, start=1):
        word = value.partition("/")[0].strip().lower()
        try:
            action = game.parse_action("pass" if word in _PASSES else _square(word))
            if position.is_over and action == game.pass_action:
                continue
            seat = position.to_move ^ (must_pass(position) and action != game.pass_action)
            if colour != "BW"[seat]:
                raise PlygroundError(f"it is {game.seat_names[seat]}'s turn")
            position = play_written(position, action)
        except PlygroundError as error:
            raise PlygroundError(f"move {number}: {error}") from None
    return PlayedGame(position, (facts.get("PB", "Black"), facts.get("PW", "White")), result_text(position))


def _square(point: str) -> str:
    """SGF gives the row as a letter too."""
    return point[0] + str(ord(point[1]) - ord("a") + 1) if re.fullmatch("[a-z]{2}", point) else point


def _start(game: Game, facts: dict[str, str], properties: Properties) -> Position:
    usual = "".join("-*O"[cell] for cell in game.start().board().flat) + "*"
    setup = [(name, value.lower()) for name, value in properties if name in ("AB", "AW")]
    line = "".join(facts["BO"].split()[1:]).upper().replace("X", "*") if "BO" in facts else usual
    if setup:
        cells = ["-"] * (game.rows * game.columns)
        for name, points in setup:  # A pair of points with a colon is the corners of a rectangle.
            (top, left), (bottom, right) = (
                divmod(game.parse_action(_square(p)), game.columns) for p in (points.split(":") * 2)[:2]
            )
            for cell in range(len(cells)):
                if top <= cell // game.columns <= bottom and left <= cell % game.columns <= right:
                    cells[cell] = "*" if name == "AB" else "O"
        first = next((name for name, _ in properties if name in ("B", "W")), "B")
        line = "".join(cells) + ("O" if facts.get("PL", first).upper() == "W" else "*")
    if line != usual and not game.takes_board_lines:
        raise PlygroundError(f"it starts from a set-up board, which {game.name} does not take")
    return game.start() if line == usual else game.parse(f"{line[:-1]} {line[-1:]}")
