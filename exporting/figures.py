"""A stored game as a file for a report: all of it as an animation, or its last position as a picture."""

import dataclasses
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..agents.player import analysis_of, player_name
from ..agents.specs import public_name
from ..core.errors import PlygroundError
from ..core.files import check_output
from ..games.drawing.picture import animation, picture, vector_picture
from ..games.drawing.scene import Scene
from ..games.formats.game_files import StoredGame
from ..games.position import Position, rewind, scene_of, squares_of
from ..web.views import short_value_text

_STARTS = {".gif": rb"GIF8", ".png": rb"\x89PNG", ".svg": rb"(?s).*<svg"}
_NAMED_VALUES = 3


def check_figure_path(path: Path, force: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in _STARTS:
        raise PlygroundError(f"{path} must end in .gif for the whole game, or in .png or .svg for one position")
    if os.path.lexists(path) and not force:
        raise PlygroundError(f"{path} exists: choose another name, or replace it with --force")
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


def _scene(stored: StoredGame, ply: int, heading: Sequence[str], judge: Any) -> Scene:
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


def figure(suffix: str, stored: StoredGame, plies: int, judge: Any, seconds: float) -> tuple[bytes, int]:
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
        scenes = [_scene(stored, ply, heading, judge) for ply in range(plies + 1)]
        return animation(scenes, seconds), len(scenes)
    scene = _scene(stored, plies, heading, judge)
    if suffix == ".svg":
        return vector_picture(scene), 1
    file = io.BytesIO()
    picture(scene).save(file, "PNG")
    return file.getvalue(), 1
