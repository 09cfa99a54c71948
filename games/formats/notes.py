"""What a reader does with the parts of a file that it cannot use. None is passed over without a note."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ...core.errors import PlygroundError, quote

T = TypeVar("T")

log = logging.getLogger("plyground.files")


class PassedOverError(PlygroundError):
    """A game that does not stop its file: one of another size or kind, or a record that a kill cut short."""


class SkippedText:
    """Text that is taken for a title or a comment, and so is not counted as a game."""

    def __init__(self, kind: str, text: str) -> None:
        self.note = f"taken as a {kind}: {quote(text.strip())}"


Found = tuple[int, T | PlygroundError | SkippedText]  # with its line's or its game's number


def attempt(read: Callable[..., T], *arguments: Any) -> T | PlygroundError:
    """A reader hands an error on as a value, so that it can go on to the next game."""
    try:
        return read(*arguments)
    except PlygroundError as error:
        return error


def tell(note: str, notes: list[str] | None) -> None:
    """Add it to the list, or log it if there is none."""
    if notes is None:
        log.warning("%s", note)
    else:
        notes.append(note)


def usable(source: str, unit: str, found: Iterable[Found[T]], notes: list[str] | None) -> Iterator[tuple[int, T]]:
    """What was read well. An error names the source and the place, and `unit` is what the numbers count.

    Notes are logged, and a bad game is an error. With `notes`, they go there, and a bad game is only one more note.
    Either way, a source with nothing usable is an error, and has no notes.
    """
    held: list[str] = []
    first_error = ""
    read = 0
    passed = 0

    def report() -> None:
        for note in held:
            tell(note, notes)
        held.clear()

    for number, value in found:
        place = f"{source}, {unit} {number}"
        if isinstance(value, SkippedText):
            held.append(f"{place}: {value.note}")
        elif isinstance(value, PlygroundError):
            if notes is None and not isinstance(value, PassedOverError):
                raise PlygroundError(f"{place}: {value}")
            held.append(f"{place}: passed over: {value}")
            first_error = first_error or f"{place}: {value}"
            passed += 1
        else:
            report()
            read += 1
            yield number, value
    if not read:
        if passed > 1:
            raise PlygroundError(f"{first_error} (none of its {passed:,} games could be read)")
        raise PlygroundError(first_error or f"{source} holds no data")
    if passed:
        held.append(f"{source}: read {read:,} of {read + passed:,} games")
    report()
