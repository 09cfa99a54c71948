"""The syntax of SGF, for any game. GGF, the format of the Othello servers, has it too, with a game in one node."""

import itertools
import re
from collections.abc import Callable, Iterator

from sgfmill import sgf_grammar

from ...core.errors import PlygroundError, quote
from ...games.game import Game
from .lines import is_title
from .notes import Aside, Found, attempt
from .records import PlayedGame, result_of_lead
from .results import stated_result

Properties = list[tuple[str, str]]  # of a game's main line, in order

STARTS = re.compile(r"\(\s*;[\s;]*[A-Za-z]+\s*\[|\(\s*[A-Z]{1,2}\[")
_TREE = re.compile(rb"\(\s*(?:(;)|(?=[A-Z]{1,2}\[))")  # Some writers leave out the first semicolon.
_ROOT = re.compile(rb"\(\s*;?\s*(?:GM|FF|SZ)\[\w+\]")  # Only a game starts so, even after one that was cut short.
_LATER_GAME = re.compile(rb"^\((?!\s*;?\s*[BW]\[)", re.MULTILINE)


def read_sgf(text: str, replay: Callable[[Properties], PlayedGame]) -> Iterator[Found[PlayedGame]]:
    """Each game, by its number. `replay` knows what the properties mean."""
    data, number = text.encode(errors="replace"), 1
    cuts = itertools.chain([0], (root.start() for root in _ROOT.finditer(data)), [len(data)])
    for start, end in itertools.pairwise(cuts):
        for line in _main_lines(data[start:end]):
            yield number, attempt(replay, line) if isinstance(line, list) else line
            number += not isinstance(line, Aside)


def _main_lines(data: bytes) -> Iterator[Properties | PlygroundError | Aside]:
    at = 0
    while True:
        tree = _TREE.search(data, at)
        between = data[at : tree.start() if tree else None].decode(errors="replace").strip()
        if re.search(r"[A-Z]\[|[a-hA-H][1-8] ?[a-hA-H][1-8]", between) and not is_title(between.partition("[")[0]):
            yield PlygroundError(f"{quote(between)} is outside the brackets of any game: a game is (;...)")
        elif re.search(r"[^\W\d]", between):  # An archive of GGF puts a count before each game.
            yield Aside("title", between)
        if tree is None:
            return
        data, at = (data, tree.start()) if tree[1] else (b"(;" + data[tree.end() :], 0)
        tokens, at = sgf_grammar.tokenise(data, at)  # Its tree would lose the order of the moves within a GGF node.
        if tokens.count(("D", b"(")) == tokens.count(("D", b")")):
            yield attempt(_main_line, tokens)
        else:
            yield PlygroundError("it is cut short, or holds text that is not SGF")
            at = later.start() if (later := _LATER_GAME.search(data, at)) else len(data)


def _main_line(tokens: list[tuple[str, bytes]]) -> Properties:
    """The first variation is the main one, so the main line ends at the first closing bracket."""
    properties, name = [], ""
    for kind, token in tokens[: tokens.index(("D", b")"))]:
        if kind != "V":
            name = token.decode() if kind == "I" else ""
        elif name:
            properties.append((name, sgf_grammar.simpletext_value(token).decode(errors="replace").strip()))
        else:
            raise PlygroundError(f"the value {quote(token.decode(errors='replace'))} needs a name in capital letters")
    return properties


def stated_in(game: Game, text: str) -> str | None:
    """What an RE property says. SGF writes B+12, W+R or 0 for a draw.

    GGF writes Black's lead, then :r, :t or :s if the game was resigned, lost on time or scored by agreement.
    """
    lead = re.fullmatch(r"([-+]?\d+(?:\.\d*)?)\s*(:\s*[a-z]+)?", text.lower())
    if lead and (text == "0" or lead[2] or float(lead[1])):
        return result_of_lead(float(lead[1]))
    return stated_result(game, text)
