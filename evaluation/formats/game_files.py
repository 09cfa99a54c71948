"""Stored games, from any file that we read. Its first lines tell its kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import PlygroundError
from ...core.text import numbered_lines, read_head, read_text
from ...games.game import Game, Position
from . import wthor
from .episodes import is_episode, read_episode
from .lines import Lines, move_lines
from .pgn import is_pgn, read_pgn
from .records import PlayedGame, parse_record, result_text
from .sgf import is_sgf, read_sgf

KINDS = "Plyground reads move lists, tables of them, its game records, PGN, GGF, SGF, WTHOR and ConnectX episodes"
MAX_WHOLE = 1 << 26  # characters, of the kinds that are not read line by line
_HEAD = 8192


@dataclass(frozen=True)
class StoredGame:
    file: str
    place: str  # "line 3" or "game 3"
    final: Position
    players: tuple[str, str]
    result: str
    is_whole_game: bool = True  # or a line of a list, which may be meant as an opening


def read_games(game: Game, path: Path) -> Iterator[StoredGame]:
    """One at a time."""
    if path.suffix.lower() == wthor.SUFFIX:
        for number, final, players in wthor.read_wthor(game, path):
            yield StoredGame(str(path), f"game {number}", final, players, result_text(final))
    else:
        head = read_head(path, _HEAD, KINDS)
        yield from _games(game, path, head, numbered_lines(path), lambda: read_text(path, MAX_WHOLE))


def games_in_text(game: Game, source: str, text: str) -> Iterator[StoredGame]:
    """What a person has pasted or typed. One move list may run over several lines."""
    text = text.removeprefix("\ufeff")
    lines = list(enumerate(text.splitlines(), start=1))
    if not any(is_kind(text[:_HEAD]) for is_kind in (is_episode, is_pgn, is_sgf)) and not text.lstrip().startswith("{"):
        try:
            final = game.parse(text)
        except PlygroundError as error:
            problem = error
        else:
            return iter([StoredGame(source, "game 1", final, game.seat_names, result_text(final))])
        if sum(bool(line.strip()) for _, line in lines) < 2 or text.lstrip().startswith("1."):
            raise problem
    return _games(game, Path(source), text[:_HEAD], lines, lambda: text)


def _games(game: Game, path: Path, head: str, lines: Lines, whole: Callable[[], str]) -> Iterator[StoredGame]:
    def parse(line: str) -> PlayedGame:
        if line.lstrip().startswith("{"):
            return parse_record(game, line)
        final = game.parse(line)
        return PlayedGame(final, game.seat_names, result_text(final))

    source = str(path)
    found: Iterator[tuple[int, PlayedGame]]
    is_list = not is_episode(head) and (head.lstrip().startswith("{") or not (is_pgn(head) or is_sgf(head)))
    if is_episode(head):
        unit, found = "game", iter([(1, read_episode(game, source, whole()))])
    elif is_list:
        unit, found = "line", move_lines(path, parse, lines, KINDS)
    elif game.style != "discs":
        raise PlygroundError(f"{source}, line 1: PGN, GGF and SGF are read for Othello only, not for {game.name}")
    elif is_pgn(head):
        unit, found = "line", read_pgn(game, source, lines)
    else:
        unit, found = "game", read_sgf(game, source, whole())
    for number, played in found:
        yield StoredGame(source, f"{unit} {number}", *played, is_whole_game=not is_list)
