"""`plyground gtp`."""

import contextlib
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

from .. import __version__
from ..agents.human import QUIT, HumanPlayer, read_move
from ..agents.player import ForfeitError, Player, analysis_of, ask
from ..agents.search.values import value_text
from ..core.errors import PlygroundError, ResignedError, import_extra, real_number, whole_number
from ..core.text import printable
from ..core.user_code import import_named
from ..games.drawing.terminal import show
from ..games.position import Position, must_pass, position_text
from .analyze import load_analyst
from .common import GameName, Networks, PlayerSpec, quiet_stdout

# --- One game in the terminal.


class TerminalGame:
    def __init__(
        self, start: Position, players: Sequence[Player], names: Sequence[str], hints: str, delay: float, network: Any
    ) -> None:
        self._history = [start]
        self._players = players
        self._names = names
        self._hints = hints
        self._network = network
        self._is_human = [isinstance(player, HumanPlayer) for player in players]
        self._delay = delay
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

    def run(self) -> None:
        seats = self._history[0].game.seat_names
        self._say(f"{seats[0]}: {self._names[0]}   {seats[1]}: {self._names[1]}")
        if about := self._history[0].game.about:
            self._say(about)
        self._console.print()
        going = True
        while going:
            position = self._history[-1]
            show(position, self._console)
            going = not position.is_over and self._turn(position)
        self._say(f"Moves: {position_text(self._history[-1]) or 'none'}")

    def _turn(self, position: Position) -> bool:
        """Play or take back a move. False if the person leaves, or an engine resigns."""
        seat = position.game.seat_names[position.to_move]
        if must_pass(position):
            self._say(f"{seat} has no move, and passes.")
            action = position.legal_actions()[0]
        elif self._is_human[position.to_move]:
            return self._human_turn(position)
        else:
            time.sleep(self._delay)
            started = time.perf_counter()
            try:
                action = ask(self._players[position.to_move], position, self._names[position.to_move])
            except ResignedError as error:
                gives_up = (
                    f"forfeits, because {error.cause} ({error.details})"
                    if isinstance(error, ForfeitError)
                    else "resigns"
                )
                self._say(f"{seat} {gives_up}, so {position.game.seat_names[1 - position.to_move]} wins.")
                return False
            self._say(f"{seat} plays {position.game.action_name(action)} ({time.perf_counter() - started:.2f} s).")
        self._history.append(position.play(action))
        return True

    def _human_turn(self, position: Position) -> bool:
        while (answer := read_move(position, self._console, ("hint", "undo"))) != QUIT:
            if isinstance(answer, int):
                self._history.append(position.play(answer))
                return True
            if answer == "hint":
                self._hint(position)
            elif self._undo():
                return True
        return False

    def _undo(self) -> bool:
        """Back to the last position where a person had a choice."""
        choices = [k for k, p in enumerate(self._history[:-1]) if self._is_human[p.to_move] and not must_pass(p)]
        if choices:
            del self._history[choices[-1] + 1 :]
        else:
            self._say("There is nothing to undo.")
        return bool(choices)

    def _hint(self, position: Position) -> None:
        try:
            with load_analyst(self._hints, position.game, 0, self._network) as analyst:
                view = analysis_of(analyst, position)
        except PlygroundError as error:
            return self._say(f"No hint: {error}")
        ranked = sorted(view.action_values.items(), key=lambda item: (item[0] != view.action, -item[1]))[:8]
        self._say("Hint: " + ", ".join(f"{position.game.action_name(a)} ({value_text(value)})" for a, value in ranked))

    def _say(self, text: str) -> None:
        self._console.print(printable(text))


# --- `plyground play`.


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


# --- `plyground serve`.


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


# --- `plyground gtp`.


def gtp(
    player: PlayerSpec,
    seed: Annotated[int | None, Option(metavar="S", help="Fixes how ties break.")] = None,
    network: Networks = None,
) -> None:
    """Serve a player to Othello GUIs and referees, on stdin and stdout."""
    from ..agents.player import close_player
    from ..agents.protocols.gtp_client import GTP_GAME
    from ..agents.protocols.gtp_server import GtpServer
    from ..agents.specs import load_player, parse_spec
    from ..games.registry import make_game

    if parse_spec(player).name == "human":
        raise PlygroundError("human cannot be served: GTP needs stdin for its commands")
    game = make_game(GTP_GAME)
    answers = sys.stdout
    with quiet_stdout():
        served = load_player(player, game, seed, network=network)
        try:
            GtpServer(game, served, f"Plyground {printable(player)}", __version__).serve(sys.stdin, answers)
        finally:
            close_player(served)
