"""The commands that look at a position or a stored game: `analyze`, `review` and `draw`."""

import contextlib
import json as json_module
import logging
import os
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..agents.search.values import value_text
from ..core.errors import PlygroundError, check_seed, quote, real_number, unknown, whole_number
from ..core.files import write_whole
from ..core.text import printable
from .common import GameName, Json, Networks, Seed, print_json, print_table, quiet_stdout

if TYPE_CHECKING:
    from ..games.game import Game


@contextlib.contextmanager
def load_analyst(spec: str, game: "Game", seed: int | None, network: Any) -> Iterator[Any]:
    from ..agents.player import check_gives_values, close_player
    from ..agents.specs import load_player

    with quiet_stdout():
        player = load_player(spec, game, seed, network=network)
    try:
        check_gives_values(player, spec)
        yield player
    finally:
        with quiet_stdout():
            close_player(player)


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
    from ..agents.player import analysis_of
    from ..agents.specs import usual_player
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
    with load_analyst(player, rules, seed, network) as analyst, quiet_stdout():
        view = analysis_of(analyst, current)
    names = rules.action_names
    values = {names[a]: value for a, value in view.action_values.items()}
    line = [names[a] for a in view.line]
    if json:
        return print_json({**vars(view), "action": names[view.action], "action_values": values, "line": line})
    show(current)
    ranked = sorted(values, key=lambda name: (name != names[view.action], -values[name]))
    print_table(["Move", "Value"], [[name, value_text(values[name])] for name in ranked])
    unit = " discs" if getattr(analyst, "shows_discs", False) else ""
    print(f"\nBest move: {names[view.action]} ({value_text(view.value)}{unit}{', exact' if view.exact else ''})")
    print(f"Expected line: {' '.join(line)}")
    print(f"{printable(player)}: depth {view.depth}, {view.nodes:,} nodes, {view.seconds:.3f} s")


def _print_game(review: dict[str, Any], seat_names: tuple[str, str], shows_discs: bool, every: bool) -> None:
    discs = ", discs {}-{}".format(*review["discs"]) if shows_discs else ""
    print(printable(f"{review['file']}, {review['place']}: {' - '.join(review['players'])}, {review['result']}{discs}"))
    marked = {move["ply"] for move in review["worst"]}
    moves = " ".join(f"{name}?" if ply in marked else name for ply, name in enumerate(review["moves"], start=1))
    print(textwrap.fill(moves, 100, initial_indent="  ", subsequent_indent="  "))
    for move in review["judged" if every else "worst"]:
        print(
            f"  ply {move['ply']:>2}: {seat_names[move['seat']]} played {move['action']} "
            f"({value_text(move['value'])}); "
            f"best was {move['best_action']} ({value_text(move['best_value'])}); it lost {move['loss']:.2f}"
        )
    print()


def _print_json(reviews: Iterable[dict[str, Any]]) -> None:
    """Through a temporary file: memory stays flat, and an error leaves no half object on stdout."""
    with tempfile.TemporaryFile("w+") as spool:
        count = 0
        for count, one in enumerate(reviews, start=1):
            if count > 1:
                spool.write(", ")
            spool.write(json_module.dumps(one))
        spool.seek(0)
        print(f'{{"games": {count}, "reviews": [', end="")
        shutil.copyfileobj(spool, sys.stdout)
        print("]}")


def _stored_games(game: Any, words: list[str]) -> Iterator[Any]:
    from ..games.formats.game_files import games_in_text, read_files

    if any(os.path.exists(word) or re.search(r"[a-z_][/\\]|^[.~]*[/\\]|\.[a-z]{3,}$", word.lower()) for word in words):
        return read_files(game, list(map(Path, words)))
    try:
        return games_in_text(game, "moves", " ".join(words))
    except PlygroundError as error:
        raise PlygroundError(f"there is no file {quote(words[0])}, and it is not a list of moves: {error}") from None


def review(
    game: GameName,
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Files of games in any format that Plyground reads, or one game's moves."),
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
    from ..agents.specs import usual_player
    from ..evaluation.review import judged_moves, summary
    from ..games.registry import make_game

    rules = make_game(game)
    count = whole_number("worst", worst, 0, 1000)
    stream = check_seed(seed)
    if not (count or every) and (player or network):
        raise PlygroundError("--worst 0 only replays the games, so it has no use for --player or --network")
    with contextlib.ExitStack() as stack:
        judge = None
        if count or every:
            spec = player or usual_player(rules, "dqn:depth=2")
            judge = stack.enter_context(load_analyst(spec, rules, seed, network))

        def reviews() -> Iterable[dict[str, Any]]:
            for stored in _stored_games(rules, files):
                with quiet_stdout():
                    judged = judged_moves(stored.final, judge, stream) if judge is not None else []
                yield summary(stored, judged, count)

        if json:
            return _print_json(reviews())
        for one in reviews():
            _print_game(one, rules.seat_names, shows_discs=rules.counts_discs, every=every)


def _chosen_game(game: Any, words: list[str], number: int | None) -> Any:
    """A stored game. The games after it are not read."""
    from ..games.formats.game_files import StoredGame
    from ..games.formats.records import UNFINISHED

    wanted = whole_number("number", 1 if number is None else number, 1, 10**9)
    count = 0
    if not "".join(words).strip():
        if wanted > 1:
            raise PlygroundError("--number chooses a game from a file: name the file too")
        return StoredGame("moves", "game 1", game.start(), game.seat_names, UNFINISHED)
    games = _stored_games(game, words)
    for count, stored in enumerate(games, start=1):
        if count < wanted:
            continue
        with contextlib.suppress(PlygroundError):
            if number is None and next(games, None):
                logging.getLogger("plyground").warning("This is the first of several games: --number takes another.")
        return stored
    raise PlygroundError(f"there is no game {wanted:,}: the last is number {count:,}")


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
    from ..exporting.figures import check_figure_path, figure
    from ..games.registry import make_game

    check_figure_path(out, force)
    if network and not player:
        raise PlygroundError("--network is for a checkpoint that gives values: name it with --player")
    if delay is not None and out.suffix.lower() != ".gif":
        raise PlygroundError("--delay is for an animation, whose name ends in .gif")
    rules = make_game(game)
    seconds = real_number("delay", 0.7 if delay is None else delay, 0.02, 60)
    stored = _chosen_game(rules, moves or [], number)
    plies = len(stored.final.moves) if ply is None else whole_number("ply", ply, 0, len(stored.final.moves))
    with load_analyst(player, rules, seed, network) if player else contextlib.nullcontext() as judge, quiet_stdout():
        data, frames = figure(out.suffix.lower(), stored, plies, judge, seconds)
    write_whole(out, data)
    if json:
        return print_json({"path": str(out), "bytes": len(data), "frames": frames})
    size = f"{len(data) / 1e3:,.0f} KB"
    if frames > 1:
        size = f"{frames} frames, {size}"
    print(f"Wrote {printable(str(out))} ({size})")
