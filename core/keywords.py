"""Options that several functions share, declared once as a dataclass."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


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
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
