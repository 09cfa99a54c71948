"""The commands that look at a position or a stored game: `analyze`, `review` and `draw`."""

import json as json_module
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..agents.search.values import value_text
from ..core.documents import Table
from ..core.errors import unknown
from ..core.text import printable
from .common import GameName, Json, Networks, Seed, print_blocks, print_json, quiet_stdout

if TYPE_CHECKING:
    from ..evaluation.review import ReviewedGame
    from ..games.game import Game


def analyze(
    game: GameName,
    position: Annotated[
        list[str] | None, Argument(metavar="[POSITION]", help="A list of moves, a board line, or Connect4's cells.")
    ] = None,
    player: Annotated[
        str | None, Option(metavar="SPEC", help="Who judges the position.  [default: dqn:depth=6, or MCTS]")
    ] = None,
    seed: Seed = 0,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Show a player's value for each move, and the line it expects."""
    from ..agents.player import analysis_of, ranked_actions
    from ..agents.specs import loaded_analyst, usual_player
    from ..games.drawing.terminal import show
    from ..games.formats.connect4 import only_position, shared_board
    from ..games.registry import make_game

    rules = make_game(game)
    player = player or usual_player(rules, "dqn:depth=6")
    for word in position or ():  # Unknown options reach us, because a board line may start with dashes.
        if word.startswith("--") and word[2:3].isalpha() and len(word) < 32 and not re.fullmatch("[-xXoO./|]+", word):
            raise unknown("option", word, ("--player", "--seed", "--network", "--json"))
    text = " ".join(position or ())
    cells = shared_board(rules, text)
    current = only_position(cells) if cells else rules.parse(text)
    with quiet_stdout(), loaded_analyst(player, rules, seed, network) as analyst:
        view = analysis_of(analyst, current)
    names = rules.action_names
    values = {names[a]: value for a, value in view.action_values.items()}
    line = [names[a] for a in view.line]
    if json:
        return print_json({**vars(view), "action": names[view.action], "action_values": values, "line": line})
    show(current)
    ranked = [names[action] for action in ranked_actions(view)]
    print_blocks(Table(["Move", "Value"], [[name, value_text(values[name])] for name in ranked]))
    unit = " discs" if getattr(analyst, "shows_discs", False) else ""
    print(f"\nBest move: {names[view.action]} ({value_text(view.value)}{unit}{', exact' if view.exact else ''})")
    print(f"Expected line: {' '.join(line)}")
    print(f"{printable(player)}: depth {view.depth}, {view.nodes:,} nodes, {view.seconds:.3f} s")


def _print_game(reviewed: "ReviewedGame", game: "Game", every: bool) -> None:
    from ..evaluation.review import marked_moves

    discs = ", discs {}-{}".format(*reviewed.discs) if game.counts_discs else ""
    print(printable(f"{reviewed.file}, {reviewed.place}: {' - '.join(reviewed.players)}, {reviewed.result}{discs}"))
    print(textwrap.fill(marked_moves(reviewed), 100, initial_indent="  ", subsequent_indent="  "))
    for move in reviewed.judged if every else reviewed.worst:
        print(
            f"  ply {move.ply:>2}: {game.seat_names[move.seat]} played {move.action} ({value_text(move.value)}); "
            f"best was {move.best_action} ({value_text(move.best_value)}); it lost {move.loss:.2f}"
        )
    print()


def _print_json(reviews: Iterable["ReviewedGame"]) -> None:
    """Through a temporary file: memory stays flat, and an error leaves no half object on stdout."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        count = 0
        for count, one in enumerate(reviews, start=1):
            if count > 1:
                spool.write(", ")
            spool.write(json_module.dumps(one, default=vars))
        spool.seek(0)
        print(f'{{"games": {count}, "reviews": [', end="")
        shutil.copyfileobj(spool, sys.stdout)
        print("]}")


def _files_or_moves(words: list[str]) -> list[str] | str:
    """The shell has cut one game's moves into words."""
    from ..evaluation.review import names_a_file

    return words if any(map(names_a_file, words)) else " ".join(words)


def _quietly(reviews: Iterator["ReviewedGame"]) -> Iterator["ReviewedGame"]:
    while True:
        with quiet_stdout():
            reviewed = next(reviews, None)
        if reviewed is None:
            return
        yield reviewed


def review(
    game: GameName,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...", help="Files or folders of games in any format that Plyground reads, or one game's moves."
        ),
    ],
    player: Annotated[
        str | None, Option(metavar="SPEC", help="Who judges the moves.  [default: dqn:depth=2, or MCTS]")
    ] = None,
    every: Annotated[bool, Option("--all", help="List every move, with what it lost.")] = False,
    worst: Annotated[int, Option(metavar="N", help="Moves to mark in each game; 0 only replays.")] = 3,
    seed: Seed = 0,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Replay stored games, and mark the moves that a player finds worst."""
    from ..evaluation.review import reviews
    from ..games.registry import make_game

    rules = make_game(game)
    found = _quietly(reviews(rules, _files_or_moves(files), player, worst, seed, network, every))
    if json:
        return _print_json(found)
    for reviewed in found:
        _print_game(reviewed, rules, every)


def draw(
    game: GameName,
    out: Annotated[Path, Option(metavar="FILE", help="NAME.gif for the game, or .png or .svg for its last position.")],
    moves: Annotated[
        list[str] | None, Argument(metavar="[MOVES or FILE]", help="One game's moves, or a file of games.")
    ] = None,
    number: Annotated[int | None, Option(metavar="N", help="Which game of the file.  [default: 1]")] = None,
    ply: Annotated[int | None, Option(metavar="N", help="Stop after this many plies.")] = None,
    player: Annotated[str | None, Option(metavar="SPEC", help="Show this player's value for each move.")] = None,
    delay: Annotated[float | None, Option(metavar="S", help="Seconds for each move of a GIF.  [default: 0.7]")] = None,
    force: Annotated[bool, Option("--force", help="Replace the picture if it exists.")] = False,
    seed: Seed = 0,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Draw a game as an animated GIF, or a position as PNG or SVG."""
    from ..exporting import figures

    with quiet_stdout():
        drawing = figures.draw(
            game,
            _files_or_moves(moves or []),
            out,
            number=number,
            ply=ply,
            player=player,
            delay=delay,
            force=force,
            seed=seed,
            network=network,
        )
    if json:
        return print_json({"path": drawing.path, "bytes": len(drawing.data), "frames": drawing.frames})
    size = f"{len(drawing.data) / 1e3:,.0f} KB"
    if drawing.frames > 1:
        size = f"{drawing.frames} frames, {size}"
    print(f"Wrote {printable(str(out))} ({size})")
