"""The options of a spec, for players and games alike: `key=value,key=value`."""

import re
from typing import Any

from .errors import PlygroundError, quote, real_number, unknown, whole_number


def parse_options(name: str, text: str, known: dict[str, tuple[Any, ...]]) -> dict[str, Any]:
    """`known` gives each number's (lowest, highest) value, and () for text. A path takes the rest of the spec."""
    text, *path = re.split(r"(?:^|[,;\s])\s*path\s*=", text, maxsplit=1, flags=re.IGNORECASE)
    items = [item.partition("=") for item in re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", text.lower())) if item]
    options: dict[str, Any] = {}
    for key, equals, value in items + [("path", "=", value.strip()) for value in path]:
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
    is_whole = isinstance(limits[0], int)
    try:
        number: Any = int(text) if is_whole else float(text.removesuffix("s"))
    except ValueError:
        number = text
    return whole_number(key, number, *limits) if is_whole else real_number(key, number, *limits)
