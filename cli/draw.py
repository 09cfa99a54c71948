"""`plyground draw`."""

import contextlib
import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..core.errors import PlygroundError, real_number, whole_number
from ..core.files import write_whole
from ..core.text import printable
from .analyze import load_analyst
from .options import GameName, Json, Networks, Seed
from .output import print_json, quiet_stdout
from .review import stored_games


def _chosen_game(game: Any, words: list[str], number: int | None) -> Any:
    """A stored game. The games after it are not read."""
    from ..evaluation.formats.game_files import StoredGame
    from ..evaluation.formats.records import UNFINISHED

    wanted, count = whole_number("number", 1 if number is None else number, 1, 10**9), 0
    if not "".join(words).strip():
        if wanted > 1:
            raise PlygroundError("--number chooses a game from a file: name the file too")
        return StoredGame("moves", "game 1", game.start(), game.seat_names, UNFINISHED)
    games = stored_games(game, words)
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
    rules, seconds = make_game(game), real_number("delay", 0.7 if delay is None else delay, 0.02, 60)
    stored = _chosen_game(rules, moves or [], number)
    plies = len(stored.final.moves) if ply is None else whole_number("ply", ply, 0, len(stored.final.moves))
    with load_analyst(player, rules, seed, network) if player else contextlib.nullcontext() as judge, quiet_stdout():
        data, frames = figure(out.suffix.lower(), stored, plies, judge, seconds)
    write_whole(out, data)
    if json:
        return print_json({"path": str(out), "bytes": len(data), "frames": frames})
    print(f"Wrote {printable(str(out))} ({f'{frames} frames, ' * (frames > 1)}{len(data) / 1e3:,.0f} KB)")
