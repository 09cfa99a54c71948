"""`plyground review`."""

import contextlib
import json as json_module
import os
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..agents.search.values import value_text
from ..core.errors import PlygroundError, check_seed, quote, whole_number
from ..core.text import printable
from .analyze import load_analyst
from .options import GameName, Json, Networks, Seed
from .output import quiet_stdout


def _print_game(review: dict[str, Any], seat_names: tuple[str, str], shows_discs: bool, every: bool) -> None:
    discs = ", discs {}-{}".format(*review["discs"]) if shows_discs else ""
    print(printable(f"{review['file']}, {review['place']}: {' - '.join(review['players'])}, {review['result']}{discs}"))
    marked = {move["ply"] for move in review["worst"]}
    moves = " ".join(name + "?" * (ply in marked) for ply, name in enumerate(review["moves"], start=1))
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
            spool.write(", " * (count > 1) + json_module.dumps(one))
        spool.seek(0)
        print(f'{{"games": {count}, "reviews": [', end="")
        shutil.copyfileobj(spool, sys.stdout)
        print("]}")


def stored_games(game: Any, words: list[str]) -> Iterator[Any]:
    from ..evaluation.formats.game_files import games_in_text, read_files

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

    rules, count, stream = make_game(game), whole_number("worst", worst, 0, 1000), check_seed(seed)
    if not (count or every) and (player or network):
        raise PlygroundError("--worst 0 only replays the games, so it has no use for --player or --network")
    with contextlib.ExitStack() as stack:
        judge = (
            stack.enter_context(load_analyst(player or usual_player(rules, "dqn:depth=2"), rules, seed, network))
            if count or every
            else None
        )

        def reviews() -> Iterable[dict[str, Any]]:
            for stored in stored_games(rules, files):
                with quiet_stdout():
                    judged = judged_moves(stored.final, judge, stream) if judge is not None else []
                yield summary(stored, judged, count)

        if json:
            return _print_json(reviews())
        for one in reviews():
            _print_game(one, rules.seat_names, shows_discs=rules.counts_discs, every=every)
