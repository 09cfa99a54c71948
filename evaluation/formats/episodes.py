"""An episode of Kaggle's ConnectX, as its replay files and `env.toJSON()` give it."""

import json
import re

from ...core.errors import PlygroundError, quote
from ...games.game import Game
from ...games.position import play_written
from ...games.registry import built_in_named
from .records import PlayedGame, holds_records, result_of_lead

_STARTS = re.compile(r'\s*\{.*"(?:configuration|steps|specification)"\s*:', re.DOTALL)


def is_episode(head: str) -> bool:
    return _STARTS.match(head) is not None and not holds_records(head.encode(errors="replace"))


def read_episode(game: Game, source: str, text: str) -> PlayedGame:
    """The moves are read from the boards, since an agent that timed out or erred still has an action."""
    try:
        episode = json.loads(text)
        if episode.get("name", "connectx") != "connectx":
            raise PlygroundError(f"it is an episode of {quote(episode['name'])}, not of ConnectX")
        spec = "connect4:rows={rows},columns={columns},k={inarow}".format_map(episode["configuration"])
        if (played := built_in_named(spec)) is not game:
            raise PlygroundError(f"it is a game of {played.name if played else quote(spec)}, not of {game.name}")
        position = game.start()
        for number, step in enumerate(episode["steps"]):
            board, before = step[0]["observation"]["board"], (position.board().ravel() % 3).tolist()
            changed = [cell for cell, marks in enumerate(zip(board, before, strict=True)) if marks[0] != marks[1]]
            position = play_written(position, changed[0] % game.columns) if changed else position
            if board != (position.board().ravel() % 3).tolist():
                raise PlygroundError(f"the board of step {number} does not follow from the one before")
        first, second = (episode.get("info") or {}).get("TeamNames") or game.seat_names
        failed = [agent.get("status") in ("TIMEOUT", "ERROR", "INVALID") for agent in episode["steps"][-1]]
        stated = result_of_lead(failed[1] - failed[0]) if sum(failed) == 1 else None
    except PlygroundError as error:
        raise PlygroundError(f"{source}: {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError):
        raise PlygroundError(f"{source}, line 1: it is cut short, or is JSON but not a ConnectX episode") from None
    return PlayedGame(position, (str(first), str(second)), stated)
