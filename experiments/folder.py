"""An experiment's folder: its stored plan, and a folder for each run. docs/formats.md lists what it holds."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
import logging
import operator
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ..agents.networks.checkpoint import read_checkpoint
from ..agents.networks.storage import peek
from ..agents.specs import parse_spec
from ..core.advice import argument, in_callers_terms
from ..core.digests import digest
from ..core.errors import PlygroundError, os_errors
from ..core.files import write_whole
from ..core.text import reading_json
from ..core.user_code import import_named
from ..games.openings import WholeTurns
from ..training.opponents import check_repeated
from ..training.run.run import public_stored
from ..training.run.state import FIRST_RELEASE
from ..training.settings import checked_settings
from .plan import Arm, ArmOutline, Outline, Plan, is_module, label, told_apart

VERSION = 2
_FORMAT = "plyground-experiment"
_PLAN_FILE = "plan.json"
RESULTS_FILE = "results.csv"
CURVES_FILE = "curves.csv"

_log = logging.getLogger("plyground")


def _described(plan: Plan) -> dict[str, Any]:
    """What must stay the same for more runs to join the earlier ones, as it reads back from JSON."""
    paths = {parse_spec(spec).options.get("path") for spec in plan.specs()} - {None}
    described = {
        "game": plan.game.name,
        "opponents": plan.against,
        "number of games": plan.games,
        "arms": [arm.request.settings for arm in plan.arms],
        "checkpoints": {path: peek(read_checkpoint(path).path)["checksum"] for path in paths if path},
    }
    return dict(json.loads(json.dumps(described))) | _code_digests(plan)


def _code_digests(plan: Plan) -> dict[str, Any]:
    """Of the user's rules, and of each arm's hooks, network, algorithm and bots."""
    digests: dict[str, Any] = {"rules": digest(plan.game) if plan.game.is_users else None}
    for name in dict.fromkeys(name for arm in plan.arms for name in arm.code):
        digests[name] = [arm.code.get(name) for arm in plan.arms]
    return digests


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def run_path(self, arm: int, seed: int) -> Path:
        return self.path / f"arm-{arm + 1}" / f"seed-{seed}"

    def holds_a_plan(self) -> bool:
        return os.path.isfile(self.path / _PLAN_FILE)

    def outline(self) -> Outline:
        """The stored plan's, with the arms' public names."""
        with reading_json(self.path / _PLAN_FILE, _FORMAT, VERSION) as stored:
            plan = stored["plan"]
            names = stored.get("names") or _names_from(plan["arms"])
            arms = [
                ArmOutline(str(name), {}, checked_settings(settings), {})
                for name, settings in zip(names, stored["settings"], strict=True)
            ]
            if not arms or not all("score_against" in arm.settings for arm in arms):
                raise KeyError("score_against")
            opening = _stored_opening(stored) if stored["version"] > 1 else None
            games = operator.index(plan["number of games"])
            return Outline(str(plan["game"]), list(map(str, plan["opponents"])), games, opening, arms)

    def opponents(self) -> list[str]:
        """Those of the stored plan, if there is one."""
        if not self.holds_a_plan():
            return []
        with reading_json(self.path / _PLAN_FILE, _FORMAT, VERSION) as stored:
            return list(map(str, stored["plan"]["opponents"]))

    @contextlib.contextmanager
    def holding(self, plan: Plan) -> Iterator[Plan]:
        """Lock the folder, and store the plan or check it against the stored one.

        Gives the plan with the stored defaults, so that runs added by a later release match the earlier ones.
        """
        with os_errors(f"use {self.path} as an experiment's folder"):
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / _PLAN_FILE).exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
                raise PlygroundError(f"{self.path} holds other files and no experiment: choose a new or empty folder")
            try:
                lock = filelock.FileLock(self.path / ".lock", timeout=0).acquire()
            except filelock.Timeout:
                raise PlygroundError(f"another experiment is running in {self.path}") from None
        with lock:
            yield self._as_stored(plan) if (self.path / _PLAN_FILE).exists() else self._store(plan.with_openings())

    def _store(self, plan: Plan) -> Plan:
        stored = {
            "format": _FORMAT,
            "version": VERSION,
            "plan": _described(plan),
            "opening_turns" if isinstance(plan.opening_plies, WholeTurns) else "opening_plies": plan.opening_plies,
            "names": list(plan.public_arms()),
            "settings": [arm.settings for arm in plan.arms],
            "weights": [arm.weights for arm in plan.arms],
        }
        write_whole(self.path / _PLAN_FILE, json.dumps(stored, indent=1).encode())
        return plan

    def _as_stored(self, plan: Plan) -> Plan:
        """An upgraded plan is stored again, so that from now on an edit of the rules is noticed too."""
        file = self.path / _PLAN_FILE
        with reading_json(file, _FORMAT, VERSION) as fields:
            stored = _upgraded(fields, plan)
            self._check_unchanged(plan, stored)
            arms = [
                dataclasses.replace(arm, settings=_trusted(checked_settings(settings), arm, file))
                for arm, settings in zip(plan.arms, stored["settings"], strict=True)
            ]
            if stored["weights"] != [arm.weights for arm in arms]:  # as any unseeded module's are
                _log.warning(
                    "The network starts from other weights than in the earlier runs of %s. Give a class or a "
                    "function in place of a module, and each run's seed will choose them.",
                    self.path,
                )
        plan = dataclasses.replace(plan, arms=arms, opening_plies=_stored_opening(stored))
        if fields["version"] == stored["version"]:
            return plan
        if plan.game.is_users:
            _log.warning("%s has no record of its rules, so they are taken to be the same as now.", self.path)
        return self._store(plan)

    def _check_unchanged(self, plan: Plan, stored: dict[str, Any]) -> None:
        before = stored["plan"]
        now = _described(plan)
        changed = [part for part in now | before if before.get(part) != now.get(part)]
        plies = _stored_opening(stored)
        asked = plan.opening_plies
        if asked is not None and (asked != plies or type(asked) is not type(plies)):  # The type tells turns from plies.
            changed.append("opening plies")
        if not changed:
            return
        part = changed[0]
        if part == "rules" or any(part in arm.code for arm in plan.arms):
            part += " (the code, or a value that the code uses)"
        raise PlygroundError(
            f"{self.path} holds an experiment whose plan differs in its {part}: only the number of seeds may change, "
            f"so repeat the earlier {in_callers_terms('command', 'call')} or choose another {argument('out')}"
        )


def _names_from(given: list[dict[str, Any]]) -> list[str]:
    """Earlier releases stored no names. These are made of the given settings in which the arms differ."""
    public = list(map(public_stored, given))
    names = []
    for settings in public:
        differing = [key for key, value in settings.items() if any(other.get(key) != value for other in public)]
        names.append(" ".join(f"{key}={label(settings[key])}" for key in differing) or "defaults")
    return list(told_apart(names))


def _stored_opening(stored: dict[str, Any]) -> int:
    if "opening_turns" in stored:
        return WholeTurns(operator.index(stored["opening_turns"]))
    return operator.index(stored["opening_plies"])


def _trusted(stored: dict[str, Any], arm: Arm, file: Path) -> dict[str, Any]:
    """A stored plan supplies defaults only. What runs code must come from the caller."""
    settings = stored | arm.request.settings
    if "opponent" not in arm.request.settings:
        check_repeated(settings.get("opponent", ()), (), file)
    return settings | {name: arm.settings[name] for name in ("algorithm", "network") if name in arm.settings}


def _upgraded(stored: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """A stored plan in today's form. What its release did not record is taken from `plan`, which is asked for now."""
    stored = stored | {"settings": [FIRST_RELEASE | settings for settings in stored["settings"]]}
    if stored["version"] != 1:
        return stored
    described = stored["plan"] | _code_digests(plan)
    sources = []
    for arm in plan.arms:
        hooks = arm.request.hooks
        code = (arm.request.user_network, hooks.callback, hooks.optimizer, hooks.loss, hooks.reward)
        sources.append(list(map(_source_digest, code)))
    if described["networks or hooks"] == sources:  # Otherwise this part stays, and is the one that differs.
        del described["networks or hooks"]
    return stored | {
        "version": VERSION,
        "plan": described,
        "opening_plies": int(plan.game.opening_plies),
        "weights": [arm.weights for arm in plan.arms],
    }


def _source_digest(code: Any) -> str | None:
    """What a plan of version 1 holds for a network or a hook. It covers only the source of that one function."""
    if code is None:
        return None
    code = import_named(code) if isinstance(code, str) else code
    if isinstance(code, functools.partial):
        return f"{_source_digest(code.func)} {[label(one) for one in (*code.args, *code.keywords.values())]}"
    try:
        source = inspect.getsource(code if hasattr(code, "__name__") else type(code))
    except (OSError, TypeError):
        source = ""
    layers = repr(code) if is_module(code) else ""
    is_own = "site-packages" not in str(getattr(inspect.getmodule(code), "__file__", ""))  # A library may be upgraded.
    return f"{label(code)} {hashlib.sha256(((source if is_own else '') + layers).encode()).hexdigest()[:12]}"
