"""`plyground play`."""

import contextlib
import sys
from typing import Annotated

from typer import Argument, Option

from ..core.errors import real_number
from .options import GameName, Networks


def play(
    game: GameName,
    a: Annotated[str, Argument(metavar="[A]", help="Who moves first.")] = "human",
    b: Annotated[
        str | None, Argument(metavar="[B]", help="Who moves second.  [default: dqn, or human against a bot]")
    ] = None,
    position: Annotated[str, Option(metavar="MOVES", help="Start after these moves.", show_default=False)] = "",
    delay: Annotated[
        float | None, Option(metavar="SECONDS", help="Between the moves of two bots.  [default: 0.5; 0 when piped]")
    ] = None,
    hints: Annotated[
        str | None, Option(metavar="SPEC", help="Who answers 'hint'.  [default: dqn:depth=4, or MCTS]")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Fixes how the bots break ties.")] = None,
    network: Networks = None,
) -> None:
    """Play in the terminal, or watch two bots."""
    from ..agents.player import close_player
    from ..agents.specs import load_player, parse_spec, usual_player
    from ..games.registry import make_game
    from .terminal_game import TerminalGame

    rules = make_game(game)
    start = rules.parse(position)
    specs = (a, b or (usual_player(rules, "dqn") if parse_spec(a).name == "human" else "human"))
    pause = real_number("delay", (0.5 if sys.stdout.isatty() else 0) if delay is None else delay, 0, 3600)
    hints = hints or usual_player(rules, "dqn:depth=4")
    parse_spec(hints)
    with contextlib.ExitStack() as stack:
        players = []
        for spec in specs:
            players.append(load_player(spec, rules, seed, network=network))
            stack.callback(close_player, players[-1])
        TerminalGame(start, players, specs, hints, pause, network).run()
