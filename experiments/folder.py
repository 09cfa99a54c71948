"""An experiment's folder: its stored plan, and a folder for each run. docs/formats.md lists what it holds."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ..agents.networks.checkpoint import read_checkpoint
from ..agents.networks.storage import peek
from ..agents.specs import parse_spec
from ..core.errors import PlygroundError
from ..core.files import write_whole
from ..core.text import reading_json
from ..core.user_code import import_named
from ..training.config import checked_settings
from ..training.run.starting import check_repeated
from ..training.settings import FIRST_RELEASE
from .plan import Arm, Plan, code_of, label

VERSION = 1
_FORMAT, _PLAN_FILE = "plyground-experiment", "plan.json"
RESULTS_FILE, CURVES_FILE, PLOT_FILE = "results.csv", "curves.csv", "curves.png"


def _digest_of_code(code: Any) -> str | None:
    """Of its source, where Python has that, so that an edited hook or network is noticed."""
    if code is None:
        return None
    code = import_named(code) if isinstance(code, str) else code
    if isinstance(code, functools.partial):
        return f"{_digest_of_code(code.func)} {[label(one) for one in (*code.args, *code.keywords.values())]}"
    try:
        source = inspect.getsource(code if hasattr(code, "__name__") else type(code))
    except (OSError, TypeError):
        source = ""
    layers = repr(code) if hasattr(code, "state_dict") and not isinstance(code, type) else ""
    is_own = "site-packages" not in str(getattr(inspect.getmodule(code), "__file__", ""))  # A library may be upgraded.
    return f"{label(code)} {hashlib.sha256(((source if is_own else '') + layers).encode()).hexdigest()[:12]}"


def _described(plan: Plan) -> dict[str, Any]:
    """What must stay the same for more runs to join the earlier ones."""
    paths = {parse_spec(spec).options.get("path") for spec in plan.specs()} - {None}
    described = {
        "game": plan.game.name,
        "opponents": plan.against,
        "number of games": plan.games,
        "arms": [arm.request.settings for arm in plan.arms],
        "networks or hooks": [[_digest_of_code(code) for code in code_of(arm.request)] for arm in plan.arms],
        "checkpoints": {path: peek(read_checkpoint(path).path)["checksum"] for path in paths if path},
    }
    return dict(json.loads(json.dumps(described)))


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def run_path(self, arm: int, seed: int) -> Path:
        return self.path / f"arm-{arm + 1}" / f"seed-{seed}"

    @contextlib.contextmanager
    def holding(self, plan: Plan) -> Iterator[Plan]:
        """Lock the folder, and store the plan or check it against the stored one.

        Gives the plan with the stored defaults, so that runs added by a later release match the earlier ones.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / _PLAN_FILE).exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
                raise PlygroundError(f"{self.path} holds other files and no experiment: choose a new or empty folder")
            lock = filelock.FileLock(self.path / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            raise PlygroundError(f"another experiment is running in {self.path}") from None
        except OSError as error:
            raise PlygroundError(
                f"cannot use {self.path} as an experiment's folder: {error.strerror or error}"
            ) from None
        with lock:
            if (self.path / _PLAN_FILE).exists():
                yield self._as_stored(plan)
                return
            stored = {
                "format": _FORMAT,
                "version": VERSION,
                "plan": _described(plan),
                "settings": [arm.settings for arm in plan.arms],
            }
            write_whole(self.path / _PLAN_FILE, json.dumps(stored, indent=1).encode())
            yield plan

    def _as_stored(self, plan: Plan) -> Plan:
        file = self.path / _PLAN_FILE
        with reading_json(file, _FORMAT, VERSION) as stored:
            if changed := [part for part, value in _described(plan).items() if stored["plan"][part] != value]:
                raise PlygroundError(
                    f"{self.path} holds an experiment whose plan differs in its {changed[0]}: only the number of seeds "
                    "may change, so repeat the earlier command or choose another --out"
                )
            arms = [
                dataclasses.replace(arm, settings=_trusted(checked_settings(settings), arm, file))
                for arm, settings in zip(plan.arms, stored["settings"], strict=True)
            ]
        return dataclasses.replace(plan, arms=arms)


def _trusted(stored: dict[str, Any], arm: Arm, file: Path) -> dict[str, Any]:
    """A stored plan supplies defaults only. What runs code must come from the caller."""
    settings = FIRST_RELEASE | stored | arm.request.settings
    if "opponent" not in arm.request.settings:
        check_repeated(settings.get("opponent", ()), (), file)
    return settings | {"network": arm.settings["network"]}
