"""The errors that bad input causes, and the checks that most modules share."""

import contextlib
import difflib
import importlib
import importlib.util
import logging
import numbers
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

MAX_SEED = 2**64 - 1


class PlygroundError(ValueError):
    """Bad input. The message is one line and names the cause."""


class IllegalActionError(PlygroundError):
    """An action that the position does not allow."""


class CheckpointError(PlygroundError):
    """A checkpoint that is missing, damaged, foreign, too new, or for another game."""


class PlayerError(PlygroundError):
    """A user's bot or an outside engine failed, or chose an illegal action."""


class ResignedError(PlayerError):
    """An outside engine gave up its game. Whoever runs the game counts that as its loss."""


class OutOfReachError(PlygroundError):
    """A search or a solve that cannot finish within its limits."""


class RulesError(PlygroundError):
    """A user's game whose rules do not compile, fail, or break the contract."""


class NotANumberError(PlygroundError):
    """A network's weights, values or loss are no longer finite."""


@contextlib.contextmanager
def os_errors(action: str, kind: type[PlygroundError] = PlygroundError) -> Iterator[None]:
    """Report an `OSError` in the block as "cannot ACTION: CAUSE". An action is such as "read games.txt"."""
    try:
        yield
    except OSError as error:
        raise kind(f"cannot {action}: {error.strerror or error}") from error


def one_line(error: BaseException) -> str:
    """An exception from a user's code, for a message."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]


def quote(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    text = " ".join(repr(value).split("\n"))
    return text if len(text) <= 80 else text[:77] + "..."


def unknown(kind: str, name: object, known: Iterable[str]) -> PlygroundError:
    """The error for a name that is not in `known`, with the nearest one that is."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name)[:80].lower(), choices, n=1)
    hint = f" (did you mean '{nearest[0]}'?)" if nearest else ""
    listing = f"choose from {', '.join(choices)}" if choices else "there are none"
    return PlygroundError(f"unknown {kind} {quote(name)}{hint}; {listing}")


def report_repeat(name: str, kept: object) -> None:
    logging.getLogger("plyground").warning("%s is given more than once, and only %s is used", name, quote(kept))


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise PlygroundError(f"{name} must be a whole number from {low:,} to {high:,}, not {quote(value)}")
    return int(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= number <= high:
        raise PlygroundError(f"{name} must be a number from {low:g} to {high:g}, not {quote(value)}")
    return float(number)


def check_seed(seed: object) -> int:
    """A user's seed as the signed 64-bit number that kernels take."""
    value = whole_number("seed", seed, 0, MAX_SEED)
    return value - 2**64 if value >= 2**63 else value


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PlygroundError(
            f"this needs the '{extra}' extra ({module} is missing): "
            f'in Plyground\'s folder, run pip install ".[{extra}]"'
        ) from error


def has_module(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


def require_torch(what: str) -> None:
    """Call this before importing a module that imports torch, which some machines cannot have."""
    if not has_module("torch"):
        raise PlygroundError(
            f"{what} needs torch, which is not installed: run pip install torch, if this machine has a build of it. "
            "The default pattern network needs none"
        )


def as_number(text: str) -> Any:
    """Text as a number if it is one, for the range checks to judge."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
