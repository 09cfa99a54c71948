"""What a request may name: the server's games, its checkpoints, and its players.

The games are every built-in one, and the user's own that the command line gave. A few players are kept loaded.
"""

import collections
import contextlib
import itertools
import json
import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..agents.builders import BUILDERS, RUNS_PROGRAMS, options_of
from ..agents.networks.checkpoint import MODEL_FILE, SNAPSHOT_FOLDER, holds_pattern_network
from ..agents.networks.storage import peek
from ..agents.specs import load_one_of, parse_spec
from ..core.errors import PlygroundError, quote, unknown
from ..core.machine import core_count
from ..core.text import read_text
from ..core.user_code import names_code
from ..games.game import Game
from ..games.registry import DEFINED_NAME, GAMES, built_in_named, make_game

MAX_CHECKPOINTS = 2000  # for each folder
MAX_DEPTH = 6  # An experiment's snapshots lie four folders below runs/.
_RUNS = "runs"  # the folder that a first training makes

BOTS = [name for name in BUILDERS if name != "human"]
MAX_SECONDS = 10.0
_KEPT = 12  # idle players


class Games:
    def __init__(self, specs: Sequence[str]) -> None:
        self._listed = {game.name: game for game in map(make_game, [*specs, *GAMES])}

    def named(self, name: str) -> Game:
        if name in self._listed:
            return self._listed[name]
        if names_code(name) or DEFINED_NAME.fullmatch(name):
            raise PlygroundError(f"{quote(name)} is not a game of this server: start it with --game")
        return make_game(name)

    def listing(self, further: Iterable[object]) -> list[Game]:
        """With the built-in variants among `further`, which are the games of checkpoints and of a link."""
        variants = (game for game in map(built_in_named, dict.fromkeys(further)) if game is not None)
        return list(dict.fromkeys([*self._listed.values(), *variants]))

    def notes(self, names: Iterable[str]) -> list[str]:
        """For the games of checkpoints: a note on each that the user could add."""
        missing = (name for name in names if name not in self._listed and DEFINED_NAME.fullmatch(name))
        return [
            f"{count} {'checkpoint is' if count == 1 else 'checkpoints are'} for {name}, a game of your own. "
            "To play it, start plyground serve with --game py:MODULE:NAME."
            for name, count in collections.Counter(missing).items()
        ]


def _tensor_files(folder: Path) -> Iterator[Path]:
    """The nearest first, so that a limit drops snapshots before it drops runs."""
    waiting = collections.deque([(folder, 0)])
    while waiting:
        place, depth = waiting.popleft()
        _, folders, files = next(os.walk(place), ("", [], []))
        yield from (place / name for name in sorted(files) if name.endswith(".safetensors"))
        inner = (place / name for name in sorted(folders) if depth < MAX_DEPTH and not name.startswith("."))
        waiting.extend((one, depth + 1) for one in inner if not one.is_symlink())


def _arm_settings(experiment: Path, number: int) -> str:
    """What sets an arm apart from the others, if the experiment's plan can be read."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        arms = json.loads(read_text(experiment / "plan.json", 1 << 20))["plan"]["arms"]
        varied = {key: value for key, value in arms[number - 1].items() if any(one.get(key) != value for one in arms)}
        return ", ".join(f"{key}={value}" for key, value in varied.items())
    return ""


def _titles(name: str, path: Path) -> dict[str, str]:
    """Its `label`, with what differs from its neighbours first, and the `run` that it is listed under."""
    step = re.fullmatch(r"step-(\d{1,20})", path.stem) if path.parent.name == SNAPSHOT_FOLDER else None
    if not step and path.name != MODEL_FILE:
        return {"label": name, "run": ""}
    up = 2 if step else 1
    folder = path.parents[up - 1]
    run = name.rsplit("/", up)[0]
    if (arm := re.fullmatch(r"arm-(\d{1,9})", folder.parent.name)) and folder.name.startswith("seed-"):
        settings = _arm_settings(folder.parents[1], int(arm[1]))
        place = f"{folder.parent.name}/{folder.name}"
        experiment = run.removesuffix(f"/{place}")
        run = f"{place} ({settings}) in {experiment}" if settings else f"{place} in {experiment}"
    return {"label": f"step {int(step[1]):,} of {run}" if step else run, "run": run}


class Catalogue:
    """The checkpoints in the given folders. A request picks one by its listed name."""

    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if folder.name == _RUNS and not os.path.lexists(folder):
                logging.getLogger("plyground").warning("There are no runs in %s yet: reload the page later.", folder)
            elif not folder.is_dir():
                raise PlygroundError(f"{folder} is not a folder")
        self._folders = [folder.resolve() for folder in folders]
        self._paths: dict[str, Path] = {}

    def listing(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The checkpoints, run by run, and a note for each folder that has too many."""
        paths = {}
        entries = []
        notes = []
        for number, folder in enumerate(self._folders):
            namesakes = sum(other.name == folder.name for other in self._folders[:number])
            top = folder.name + "'" * namesakes
            headers = ((path, peek(path)) for path in _tensor_files(folder) if self._is_inside(path))
            found = (one for one in headers if one[1].get("format") == "checkpoint")
            for path, header in sorted(itertools.islice(found, MAX_CHECKPOINTS), key=lambda one: one[0]):
                name = "/".join([top, *path.relative_to(folder).parts]).encode(errors="replace").decode()
                paths[name] = path
                facts = {"name": name, "game": str(header.get("game")), "isPattern": holds_pattern_network(header)}
                entries.append(facts | _titles(name, path))
            if next(found, None):
                notes.append(f"Only {MAX_CHECKPOINTS:,} checkpoints of {top} are listed: serve a folder inside it.")
        self._paths = paths
        return entries, notes

    def path(self, name: str) -> Path:
        if name not in self._paths:
            self.listing()
        path = self._paths.get(name)
        if path is None or not self._is_inside(path):
            raise PlygroundError(f"{quote(name)} is not one of this server's checkpoints")
        return path

    def _is_inside(self, path: Path) -> bool:
        return os.path.isfile(path) and any(path.resolve().is_relative_to(folder) for folder in self._folders)


class Players:
    def __init__(self, catalogue: Catalogue, network: Any) -> None:
        self._catalogue = catalogue
        self._network = network
        self._idle: list[tuple[object, Any]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrowed(self, game: Game, spec: str, checkpoint: str | None) -> Iterator[Any]:
        """A player that no other request is using."""
        spec, version = self._checked(spec, checkpoint)
        key = (game.name, spec, version)
        with self._lock:
            index = next((k for k, (known, _) in enumerate(self._idle) if known == key), None)
            player = None if index is None else self._idle.pop(index)[1]
        player = player or load_one_of(spec, game, self._network)
        try:
            yield player
        finally:
            with self._lock:
                self._idle = [*self._idle, (key, player)][-_KEPT:]

    def _checked(self, spec: str, checkpoint: str | None) -> tuple[str, int]:
        """The spec to load, and what tells a checkpoint from the one that a running trainer replaces it with."""
        name, _, options = spec.partition(":")
        if name.strip().lower() in RUNS_PROGRAMS:
            raise PlygroundError(f"{quote(name)} runs a program, so only your own command line or code can name it")
        if name not in BOTS:
            raise unknown("bot", name, BOTS)
        parsed = parse_spec(spec).options
        if "path" in parsed:
            raise PlygroundError("a request may name a checkpoint only from the server's list")
        if checkpoint is not None and "path" not in options_of(name):
            raise PlygroundError(f"{name} plays with no checkpoint")
        if parsed.get("threads", 1) > core_count():
            raise PlygroundError(f"a search here may use at most {core_count()} threads")
        if parsed.get("time", 0) > MAX_SECONDS:
            raise PlygroundError(f"a search here may take at most {MAX_SECONDS:g} s")
        if checkpoint is None:
            return spec, 0
        path = self._catalogue.path(checkpoint)
        return f"{name}:{options},path={path}", path.stat().st_mtime_ns
