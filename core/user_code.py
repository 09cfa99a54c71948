"""`py:MODULE:NAME`: something from a user's own module. Only a person's command line or code may name one.

A cluster's worker has neither the client's modules nor its files, so it uses stand-ins that the client has sent.
"""

import contextlib
import contextvars
import importlib
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .errors import PlygroundError, RulesError, one_line, quote

_sent: contextvars.ContextVar[Mapping[str, Any] | None] = contextvars.ContextVar("sent", default=None)


@contextlib.contextmanager
def standing_in(sent: Mapping[str, Any]) -> Iterator[None]:
    """`sent` maps a file's path on the client to a local copy, and a py: spec to what it names."""
    token = _sent.set(sent)
    try:
        yield
    finally:
        _sent.reset(token)


def stand_in(name: str) -> Any:
    """What was sent for this path or spec. It is None anywhere but on a cluster's worker."""
    return (_sent.get() or {}).get(name)


def names_code(spec: object) -> bool:
    return isinstance(spec, str) and spec.partition(":")[0].strip().lower() == "py"


def import_named(
    spec: str, form: str = "py:MODULE:NAME", failure: type[PlygroundError] = PlygroundError, kind: type | None = None
) -> Any:
    """Something callable, or an instance of `kind`. `failure` is the error for a module that cannot be imported."""
    if (sent := stand_in(spec)) is not None:
        return sent
    module_name, _, name = (part.strip() for part in spec.partition(":")[2].partition(":"))
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not names_code(spec) or not module_name or not name:
        raise PlygroundError(f"{quote(spec)} must have the form {form}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that a stray file here cannot stand in for a library.
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except RulesError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(f"{spec} failed to import: {one_line(error)}") from error
    found = getattr(module, name, None)
    if not (isinstance(found, kind) if kind else callable(found)):
        wanted = kind.__name__ if kind else "function or class"
        raise PlygroundError(f"{spec}: module {module_name} has no {wanted} {quote(name)}")
    return found
