"""On a cluster's worker, what the client sent in place of the files and code that only the client has."""

import contextlib
import contextvars
from collections.abc import Iterator, Mapping
from typing import Any

_sent: contextvars.ContextVar[Mapping[str, Any] | None] = contextvars.ContextVar("sent", default=None)


@contextlib.contextmanager
def standing_in(sent: Mapping[str, Any]) -> Iterator[None]:
    """`sent` maps a checkpoint's path to a local copy, and a py: spec to what it names."""
    token = _sent.set(sent)
    try:
        yield
    finally:
        _sent.reset(token)


def stand_in(name: str) -> Any:
    return (_sent.get() or {}).get(name)
