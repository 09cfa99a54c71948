"""`draw`: a whole game as an animation, or one position as a picture."""

import contextlib
import dataclasses
import io
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..agents.player import analysis_of, player_name
from ..agents.specs import PlayerLike, loaded_analyst, public_name
from ..core.advice import argument
from ..core.documents import Block, Picture, Shown
from ..core.errors import PlygroundError, real_number, whole_number
from ..core.files import File, check_output, write_whole
from ..evaluation.review import given_games
from ..games.drawing.picture import animation, picture, vector_picture
from ..games.drawing.scene import Scene
from ..games.formats.game_files import StoredGame
from ..games.game import Game
from ..games.position import Position, rewind, scene_of, squares_of
from ..games.registry import make_game
from ..web.views import short_value_text

_STARTS = {".gif": rb"GIF8", ".png": rb"\x89PNG", ".svg": rb"(?s).*<svg"}
_NAMED_VALUES = 3


@dataclasses.dataclass(frozen=True)
class Drawing(Shown):
    path: str | None  # if it was written
    frames: int
    format: str  # gif, png or svg
    data: bytes = dataclasses.field(repr=False)

    def _blocks(self) -> list[Block]:
        return [Picture(f"game.{self.format}", self.data, "A game" if self.frames > 1 else "A position")]


def draw(
    game: Game | str,
    moves: Any = None,
    out: File | None = None,
    *,
    number: int | None = None,
    ply: int | None = None,
    player: PlayerLike | None = None,
    delay: float | None = None,
    force: bool = False,
    seed: int = 0,
    network: Any = None,
) -> Drawing:
    """Draw a game, which is given as `review` takes it. `out` may end in .gif, .png or .svg.

    With no `out` nothing is written, and the drawing is an animation, or with `ply` a picture of that position.
    """
    path = None if out is None else Path(out)
    if path is None:
        suffix = ".gif" if ply is None else ".png"
    else:
        suffix = path.suffix.lower()
        _check_figure_path(path, force)
    if network and player is None:
        raise PlygroundError(
            f"{argument('network')} is for a checkpoint that gives values: name it with {argument('player')}"
        )
    if delay is not None and suffix != ".gif":
        raise PlygroundError(f"{argument('delay')} is for an animation, whose name ends in .gif")
    game = make_game(game)
    seconds = real_number("delay", 0.7 if delay is None else delay, 0.02, 60)
    stored = _chosen_game(game, moves, number)
    plies = len(stored.final.moves) if ply is None else whole_number("ply", ply, 0, len(stored.final.moves))
    with contextlib.nullcontext() if player is None else loaded_analyst(player, game, seed, network) as judge:
        data, frames = _figure(suffix, stored, plies, judge, seconds)
    if path is not None:
        write_whole(path, data)
    return Drawing(None if path is None else str(path), frames, suffix[1:], data)


def _chosen_game(game: Game, given: Any, number: int | None) -> StoredGame:
    """The games after it are not read."""
    wanted = whole_number("number", 1 if number is None else number, 1, 10**9)
    if given is None or (isinstance(given, str) and not given.strip()):
        if wanted > 1:
            raise PlygroundError(f"{argument('number')} chooses a game from a file: name the file too")
        given = game.start()
    games = given_games(game, given)
    count = 0
    for count, stored in enumerate(games, start=1):
        if count < wanted:
            continue
        with contextlib.suppress(PlygroundError):
            if number is None and next(games, None):
                logging.getLogger("plyground").warning(
                    "This is the first of several games: %s takes another.", argument("number")
                )
        return stored
    raise PlygroundError(f"there is no game {wanted:,}: the last is number {count:,}")


def _check_figure_path(path: Path, force: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in _STARTS:
        raise PlygroundError(f"{path} must end in .gif for the whole game, or in .png or .svg for one position")
    if os.path.lexists(path) and not force:
        raise PlygroundError(f"{path} exists: choose another name, or replace it with {argument('force', True)}")
    check_output(path, f"a picture in {suffix[1:].upper()}", re.compile(_STARTS[suffix]).match)


def _with_values(scene: Scene, position: Position, judge: Any) -> Scene:
    """A piece that can move shows its best move's value. The footer names the choice, which may have no square."""
    view = analysis_of(judge, position)
    names = position.game.action_names
    ranked = sorted(view.action_values, key=lambda action: (action != view.action, -view.action_values[action]))
    texts = {action: short_value_text(value) for action, value in view.action_values.items()}
    cells = {action: next(filter(None, squares_of(position, action)), None) for action in ranked}
    values = {cell: texts[action] for action, cell in reversed(cells.items()) if cell}
    chosen, *others = (f"{names[action]} ({texts[action]})" for action in ranked[:_NAMED_VALUES])
    choice = f"Prefers {chosen} to {', '.join(others)}" if others else f"Must play {chosen}"
    return dataclasses.replace(scene, values=values, best=cells[view.action], footer=(*scene.footer, choice))


def scene_at(stored: StoredGame, ply: int, heading: Sequence[str], judge: Any) -> Scene:
    position = rewind(stored.final, ply)
    scene = scene_of(position)
    names = position.game.action_names
    state = re.sub(r" \([XO]\)", "", scene.caption)  # Only a board in text needs the sides' letters.
    if ply == len(stored.final.moves) and stored.verdict:
        _, comma, discs = state.partition(", discs")
        state = stored.verdict + comma + discs
    move = f"Move {len(position.moves)}: {names[position.moves[-1]]}. " if position.moves else ""
    scene = dataclasses.replace(scene, footer=(*heading, move + state))
    if judge is not None and not position.is_over:
        return _with_values(scene, position, judge)
    if judge is not None:  # An empty line stands for the choice, so that all frames have one size.
        return dataclasses.replace(scene, footer=(*scene.footer, ""))
    return scene


def _figure(suffix: str, stored: StoredGame, plies: int, judge: Any, seconds: float) -> tuple[bytes, int]:
    """The file of the game's first `plies`, and its number of frames. With a `judge`, it shows that player's values."""
    seats = stored.final.game.seat_names
    heading = []
    if tuple(stored.players) != seats:
        # A record of an earlier release may hold a folder or a command, and a picture is handed on.
        players = map(public_name, stored.players) if stored.has_specs else stored.players
        named = zip(players, seats, strict=True)
        heading.append(" - ".join(f"{name} ({seat})" for name, seat in named))
    if judge is not None:
        heading.append(f"Values by {public_name(player_name(judge))}")
    if suffix == ".gif":
        scenes = [scene_at(stored, ply, heading, judge) for ply in range(plies + 1)]
        return animation(scenes, seconds), len(scenes)
    scene = scene_at(stored, plies, heading, judge)
    if suffix == ".svg":
        return vector_picture(scene), 1
    file = io.BytesIO()
    picture(scene).save(file, "PNG")
    return file.getvalue(), 1
