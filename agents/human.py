"""A person at the terminal."""

import sys
from collections.abc import Sequence

from rich.console import Console

from ..core.errors import PlayerError, PlygroundError
from ..core.text import printable
from ..games.drawing.terminal import show
from ..games.game import Game
from ..games.notation import MAX_TEXT
from ..games.position import Position, move_list, play_written
from .player import check_turn

QUIT = "quit"


def read_move(position: Position, console: Console, commands: Sequence[str] = ()) -> int | str:
    """Ask until the answer is a legal action, one of `commands`, or `QUIT`. The end of input is `QUIT`."""
    game = position.game
    words = [*commands, QUIT]
    legal = position.legal_actions()
    names = {game.action_names[action].lower() for action in legal}
    choices = move_list(game, legal)
    if len(legal) > 20 and game.action_kind == "squares" and console.is_terminal:
        choices = "one of the marked squares"
        if game.pass_action in legal:
            choices += ", pass"
    elif len(legal) > 20:
        choices = f"such as {game.action_names[legal[len(legal) // 2]]}; help lists all {len(legal)}"
    while True:
        console.print(
            f"Your move ({choices}), or {', '.join(words)}: ", end="", markup=False, highlight=False, soft_wrap=True
        )
        line = sys.stdin.readline(MAX_TEXT)
        if not line or not sys.stdin.isatty():
            console.print()
        answer = line.strip("\ufeff \t\r\n").lower()
        if not line or answer == "exit":
            return QUIT
        for word in words:
            if answer in (word, word[0]) and answer not in names:
                return word
        try:
            if answer in ("help", "?") and answer not in names:
                listed = f"{game.about} The legal moves are {move_list(game, legal)}".strip()
                console.print(printable(listed), markup=False, highlight=False, emoji=False, soft_wrap=True)
            elif answer:
                action = game.parse_action(answer.replace(" ", "") if game.action_kind == "squares" else answer)
                play_written(position, action)
                return action
        except PlygroundError as error:
            console.print(str(error), style="yellow", markup=False, highlight=False, emoji=False, soft_wrap=True)


class HumanPlayer:
    """It talks on stderr, which leaves stdout to a command's results."""

    name = "human"

    def __init__(self, game: Game) -> None:
        self.game = game

    def act(self, position: Position) -> int:
        check_turn(self.game, position)
        console = Console(stderr=True)
        show(position, console)
        answer = read_move(position, console)
        if isinstance(answer, str):
            raise PlayerError("the human player left the game")
        return answer
