"""What Python's reader of move lists and the exported page's are both held to."""

import random
import tomllib

from helpers import DATA, random_game

from plyground import PlygroundError
from plyground.games.formats.game_files import games_in_text
from plyground.games.position import position_text
from plyground.web.views import stored_view

CASES = tomllib.loads((DATA / "move-lists.toml").read_text("utf-8"))


def reading(game, text):
    """The games as the page gets them, or the error's message."""
    try:
        return [stored_view(stored) for stored in games_in_text(game, "text", text, [])]
    except PlygroundError as error:
        return str(error)


def check_cases(cases, read):
    for text, moves in cases["read"]:
        games = read(text)
        assert isinstance(games, list) and " | ".join(one["moves"] for one in games) == moves, (text, games)
    for text, cause in cases["refused"]:
        message = read(text)
        assert isinstance(message, str) and cause in message, (text, message)


def numbered_turns(words, size, mark="."):
    return [f"{1 + at // size}{mark} {' '.join(words[at : at + size])}" for at in range(0, len(words), size)]


def in_columns(turns, columns):
    height = -(-len(turns) // columns)
    return "\n".join("    ".join(turns[row::height]) for row in range(height))


def mangled_lists(game, count):
    """Lists in many layouts, most of them with a character or two changed."""
    rng = random.Random(0)
    games = [position_text(random_game(game, seed)[-1]).split() for seed in range(4)]
    texts = []
    for _ in range(count):
        words = rng.choice(games)[: rng.randint(1, 12)]
        turns = numbered_turns(words, rng.randint(1, 3), rng.choice([".", ")", ":", ""]))
        plain = rng.choice(["", " ", ", ", "-", "\n"]).join(words)
        text = rng.choice([plain, in_columns(turns, rng.randint(1, 3))]) + rng.choice(["", "", ".", " 1-0", "\n0-1"])
        for _ in range(rng.randint(0, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *" \n.,-!12D"]) + text[at + rng.randint(0, 1) :]
        texts.append(text.upper() if rng.random() < 0.2 else text)
    return [text for text in texts if text.strip()]
