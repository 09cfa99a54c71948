"""`plyground gtp`."""

import sys
from typing import Annotated

from typer import Option

from .. import __version__
from ..core.errors import PlygroundError
from ..core.text import printable
from .options import Networks, PlayerSpec
from .output import quiet_stdout


def gtp(
    player: PlayerSpec,
    seed: Annotated[int | None, Option(metavar="S", help="Fixes how ties break.")] = None,
    network: Networks = None,
) -> None:
    """Serve a player to Othello GUIs and referees, on stdin and stdout."""
    from ..agents.gtp.client import GTP_GAME
    from ..agents.gtp.server import GtpServer
    from ..agents.player import close_player
    from ..agents.specs import load_player, parse_spec
    from ..games.registry import make_game

    if parse_spec(player).name == "human":
        raise PlygroundError("human cannot be served: GTP needs stdin for its commands")
    game, answers = make_game(GTP_GAME), sys.stdout
    with quiet_stdout():
        served = load_player(player, game, seed, network=network)
        try:
            GtpServer(game, served, f"Plyground {printable(player)}", __version__).serve(sys.stdin, answers)
        finally:
            close_player(served)
