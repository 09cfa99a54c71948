"""One game in the terminal. It is apart from its command because it needs Numba, which `--help` must not wait for."""

import time
from collections.abc import Sequence
from typing import Any

from rich.console import Console

from ..agents.human import QUIT, HumanPlayer, read_move
from ..agents.player import ForfeitError, Player, analysis_of, ask
from ..agents.search.values import value_text
from ..agents.specs import loaded_analyst
from ..core.clock import awake_time
from ..core.errors import PlygroundError, ResignedError
from ..core.text import printable
from ..games.drawing.terminal import show
from ..games.position import Position, must_pass, position_text
from .common import quiet_stdout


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
            started = awake_time()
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
            self._say(f"{seat} plays {position.game.action_name(action)} ({awake_time() - started:.2f} s).")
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
            with quiet_stdout(), loaded_analyst(self._hints, position.game, 0, self._network) as analyst:
                view = analysis_of(analyst, position)
        except PlygroundError as error:
            return self._say(f"No hint: {error}")
        ranked = sorted(view.action_values.items(), key=lambda item: (item[0] != view.action, -item[1]))[:8]
        self._say("Hint: " + ", ".join(f"{position.game.action_name(a)} ({value_text(value)})" for a, value in ranked))

    def _say(self, text: str) -> None:
        self._console.print(printable(text))
