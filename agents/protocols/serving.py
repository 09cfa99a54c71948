"""What serving a player takes in any protocol: reading commands, and thinking against a controller's clock."""

import re
from collections.abc import Iterator
from typing import TextIO

from ..engine.planning import Clock
from ..engine.player import Engine
from ..player import Player


def command_lines(commands: TextIO, limit: int) -> Iterator[tuple[str, bool]]:
    """Each line without its control characters, and whether it is whole. Of a longer one, only the start is given."""
    while line := commands.readline(limit):
        is_whole = len(line) < limit or line.endswith("\n")
        while not is_whole and (rest := commands.readline(limit)) and not rest.endswith("\n"):
            pass
        yield re.sub(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]", "", line).strip(), is_whole


def offer_clock(player: Player, clock: Clock | None) -> None:
    """For its next move. Only the engine takes one: any other player's spec sets its time."""
    if clock is not None and isinstance(player, Engine):
        player.set_clock(clock)
