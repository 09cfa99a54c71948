"""The commands that play: `play` in the terminal, `serve` in the browser, and `gtp` and `nboard` for other programs."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Option

from .. import __version__
from ..core.errors import PlygroundError, import_extra, real_number, whole_number
from ..core.text import printable
from ..core.user_code import import_named
from .common import GameName, Networks, PlayerSpec, quiet_stdout

if TYPE_CHECKING:
    from ..agents.player import Player
    from ..games.game import Game


def play(
    game: GameName,
    a: Annotated[str, Argument(metavar="[A]", help="Who moves first.")] = "human",
    b: Annotated[
        str | None, Argument(metavar="[B]", help="Who moves second.  [default: dqn, or human against a bot]")
    ] = None,
    position: Annotated[str, Option(metavar="MOVES", help="Start after these moves.", show_default=False)] = "",
    delay: Annotated[
        float | None, Option(metavar="SECONDS", help="Before a bot's move.  [default: 0.5 between bots, unless piped]")
    ] = None,
    hints: Annotated[
        str | None, Option(metavar="SPEC", help="Who answers 'hint'.  [default: dqn:depth=4, or MCTS]")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Fixes how the bots break ties.")] = None,
    network: Networks = None,
) -> None:
    """Play in the terminal, or watch two bots."""
    from ..agents.player import close_player
    from ..agents.specs import check_network_is_used, load_one_of, network_for, parse_spec, usual_player
    from ..games.registry import make_game
    from .terminal import TerminalGame

    rules = make_game(game)
    start = rules.parse(position)
    specs = (a, b or (usual_player(rules, "dqn") if parse_spec(a).name == "human" else "human"))
    has_human = any(parse_spec(spec).name == "human" for spec in specs)
    usual_pause = 0.5 if sys.stdout.isatty() and not has_human else 0
    pause = real_number("delay", usual_pause if delay is None else delay, 0, 3600)
    if hints and not has_human:
        raise PlygroundError("--hints is for a person, and both players are bots: drop it")
    hints = hints or usual_player(rules, "dqn:depth=4")
    parse_spec(hints)
    check_network_is_used([*specs, hints], rules, network)
    with contextlib.ExitStack() as stack:
        players = []
        for spec in specs:
            players.append(load_one_of(spec, rules, network, seed))
            stack.callback(close_player, players[-1])
        TerminalGame(start, players, specs, hints, pause, network_for(hints, rules, network)).run()


def serve(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[FOLDER]...", help="Offer the checkpoints in these folders, such as runs.")
    ] = None,
    port: Annotated[int, Option(metavar="P", help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen. The page has no login.")] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the page, when run from a terminal.")] = True,
    game: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Offer this variant or game of your own too; repeat for more.")
    ] = None,
    network: Networks = None,
) -> None:
    """Play or watch in the browser."""
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "web")
    from ..web.server import run_server

    if network and not folders:
        raise PlygroundError("--network is for your own checkpoints: name the folder that holds them too")
    for spec in network or ():  # Fail now, and not at the first move.
        import_named(spec)
    run_server(folders or [], host, whole_number("port", port, 0, 65535), browser, network, game or [])


@contextlib.contextmanager
def _served(player: str, game: str, seed: int | None, network: Any) -> Iterator[tuple["Game", "Player", TextIO]]:
    """The game, the loaded player, and the stream for the protocol's answers, on which nothing else is printed."""
    from ..agents.player import close_player
    from ..agents.specs import load_player, parse_spec
    from ..games.registry import make_game

    if parse_spec(player).name == "human":
        raise PlygroundError("human cannot be served: the protocol needs stdin for its commands")
    rules = make_game(game)
    answers = sys.stdout
    with quiet_stdout():
        served = load_player(player, rules, seed, network=network)
        try:
            yield rules, served, answers
        finally:
            close_player(served)


TieSeed = Annotated[int | None, Option(metavar="S", help="Fixes how ties break.")]


def gtp(
    player: PlayerSpec,
    game: Annotated[
        str, Option(metavar="SPEC", help="othello, go or hex, or a variant such as go:size=13.")
    ] = "othello",
    seed: TieSeed = None,
    network: Networks = None,
) -> None:
    """Serve a player in the Go Text Protocol, on stdin and stdout."""
    from ..agents.protocols.gtp_client import check_gtp_game
    from ..agents.protocols.gtp_server import GtpServer
    from ..games.registry import make_game

    check_gtp_game(make_game(game))
    with _served(player, game, seed, network) as (rules, served, answers):
        GtpServer(rules, served, f"Plyground {printable(player)}", __version__).serve(sys.stdin, answers)


def nboard(player: PlayerSpec, seed: TieSeed = None, network: Networks = None) -> None:
    """Serve an Othello player to NBoard and the like, on stdin and stdout."""
    from ..agents.protocols.nboard_client import NBOARD_GAME
    from ..agents.protocols.nboard_server import NBoardServer
    from ..agents.specs import public_name

    with _served(player, NBOARD_GAME, seed, network) as (game, served, answers):
        NBoardServer(game, served, f"Plyground {public_name(player)}").serve(sys.stdin, answers)
