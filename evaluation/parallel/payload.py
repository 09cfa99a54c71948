"""The payload: all that a cluster's worker needs from the client, which is players, checkpoints, games and code."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.networks.checkpoint import MODEL_FILE, read_checkpoint
from ...agents.programs import submission_source
from ...agents.specs import parse_spec
from ...core.digests import is_library
from ...core.errors import os_errors
from ...core.user_code import import_named, standing_in
from .pools import Roster, packed, run_chunk, serve_parent

_OUTLIVE_SECONDS = 2  # A queue ends all of a job's processes, but not at the same instant.


class _SentFile(NamedTuple):
    name: str  # on the worker; a file of games keeps its own, since the suffix tells its kind
    content: bytes


@contextlib.contextmanager
def own_code_by_value() -> Iterator[None]:
    """Within this block, what comes from the user's modules in the current folder is pickled as code, not by name."""
    import cloudpickle

    def is_own(name: str, module: Any) -> bool:
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or name != module.__name__ or name.partition(".")[0] in ("plyground", "__main__"):
            return False
        return file.startswith(os.path.join(os.getcwd(), "")) and not is_library(name)

    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in list(sys.modules.items()) if name not in already and is_own(name, module)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def pack_payload(roster: Roster) -> bytes:
    files = {}  # by what the client calls each
    code = {}
    for spec in roster.specs:
        name, options = parse_spec(spec)
        if "path" in options:
            files[options["path"]] = _SentFile(MODEL_FILE, read_checkpoint(options["path"]).path.read_bytes())
        elif name == "kaggle":
            files[options["target"]] = _SentFile("submission.py", submission_source(options["target"]))
        elif name == "py":
            code[f"py:{options['target']}"] = code[spec] = import_named(spec)
    for path in roster.game_files:
        with os_errors(f"read {path}"):
            files[path] = _SentFile(Path(path).name, Path(path).read_bytes())
    with own_code_by_value():
        return pickle.dumps((files, packed(code), packed(roster)))


class Payload:
    """A payload on a worker. It is opened at its first use, and cleared away when Dask lets go of it."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._lock = threading.Lock()
        self._stand_ins: dict[str, Any] | None = None
        self._rosters: dict[int, Roster] = {}  # by thread, since a player may keep state

    def __reduce__(self) -> tuple[Any, ...]:
        return Payload, (self._data,)

    def run(self, work: bytes) -> bytes:
        with self._lock:
            stand_ins = self._open() if self._stand_ins is None else self._stand_ins
            if threading.get_ident() not in self._rosters:
                roster = pickle.loads(self._packed_roster)
                self._rosters[threading.get_ident()] = roster
                weakref.finalize(self, roster.close)
        function, tasks = pickle.loads(work)
        with standing_in(stand_ins):
            return pickle.dumps(run_chunk(function, tasks, self._rosters[threading.get_ident()]))

    def run_apart(self, work: bytes) -> bytes | int:
        """`run` in a process of its own. If that dies and this worker does not, the answer is its exit status."""
        code = f"import sys; sys.path = {sys.path!r}; from {__name__} import _run_apart; _run_apart({os.getpid()})"
        with tempfile.TemporaryDirectory(prefix="plyground-") as folder:  # for what a crash leaves behind
            done = subprocess.run(  # Dask's workers are daemons, which multiprocessing allows no children.
                [sys.executable, "-c", code],
                input=pickle.dumps((self, work)),
                stdout=subprocess.PIPE,
                env=os.environ | {"TMPDIR": folder},
            )
        if done.returncode == 0 and done.stdout:
            return done.stdout
        time.sleep(_OUTLIVE_SECONDS)
        return done.returncode

    def _open(self) -> dict[str, Any]:
        files, code, self._packed_roster = pickle.loads(self._data)
        self._folder = tempfile.TemporaryDirectory(prefix="plyground-")
        stand_ins = pickle.loads(code)
        weakref.finalize(self, self._folder.cleanup)
        for number, (original, file) in enumerate(files.items()):
            copy = Path(self._folder.name, str(number), file.name)
            copy.parent.mkdir()
            copy.write_bytes(file.content)
            stand_ins[original] = copy
        self._stand_ins = stand_ins
        return dict(stand_ins)


def _run_apart(worker: int) -> None:
    with open(os.dup(1), "wb") as answer:
        serve_parent(worker)
        payload, work = pickle.load(sys.stdin.buffer)
        try:
            answer.write(payload.run(work))
        except Exception as error:
            answer.write(packed(error))
