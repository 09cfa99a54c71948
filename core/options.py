"""Options: the `key=value,key=value` of a player's or a game's spec, and keywords that several functions take."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .errors import PlygroundError, quote, real_number, unknown, whole_number

F = TypeVar("F", bound=Callable[..., Any])

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def parse_options(name: str, text: str, known: dict[str, tuple[Any, ...]]) -> dict[str, Any]:
    """`known` gives each number's (lowest, highest) value, (False, True) for a switch, and () for text.

    A path takes the rest of the spec.
    """
    text, *path = re.split(r"(?:^|[,;\s])\s*path\s*=", text, maxsplit=1, flags=re.IGNORECASE)
    items = [item.partition("=") for item in re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", text.lower())) if item]
    options: dict[str, Any] = {}
    if path:
        items.append(("path", "=", path[0].strip()))
    for key, equals, value in items:
        if not equals and (key in known or not key.isalpha()):
            raise PlygroundError(f"options of {name} are written key=value, and {quote(key)} is not")
        if key not in known:
            raise unknown(f"{name} option", key, known)
        if key in options:
            raise PlygroundError(f"{name} has {key}= twice")
        if not value:
            raise PlygroundError(f"{name} has no value after {key}=")
        options[key] = _parse_value(key, value, known[key])
    return options


def _parse_value(key: str, text: str, limits: tuple[Any, ...]) -> Any:
    if not limits:
        return text
    if isinstance(limits[0], bool):
        return truth(key, text)
    is_whole = isinstance(limits[0], int)
    try:
        number: Any = int(text) if is_whole else float(text.removesuffix("s"))
    except ValueError:
        number = text
    return whole_number(key, number, *limits) if is_whole else real_number(key, number, *limits)


def truth(name: str, value: object) -> bool:
    found = _TRUTHS.get(str(value).strip().lower())
    if found is None:
        raise PlygroundError(f"{name} must be true or false, not {quote(value)}")
    return found


def keywords_of(options: type) -> Callable[[F], F]:
    """Show the dataclass's fields in place of a function's `**keywords`, to `help` and to the command line."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        named = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        shared = [one.replace(kind=one.KEYWORD_ONLY) for one in inspect.signature(options).parameters.values()]
        cast(Any, function).__signature__ = signature.replace(parameters=[*named, *shared])
        return function

    return decorate


def as_list(given: Any) -> list[Any]:
    """For a keyword that takes nothing, one thing, or a list of them."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]
