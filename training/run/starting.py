"""The settings and the network that a run starts from, fresh or resumed."""

import dataclasses
import math
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.builders import RUNS_PROGRAMS
from ...agents.knowledge.contract import knowledge_of
from ...agents.networks.behaviour import changed_part
from ...agents.networks.checkpoint import Checkpoint, init_path, read_checkpoint
from ...agents.networks.kinds import KINDS, kind_of
from ...agents.networks.network import Network, has_policy
from ...core.errors import PlygroundError, quote, whole_number
from ...core.files import File
from ...core.user_code import names_code
from ...games.game import Game
from ..algorithms import ALGORITHMS
from ..config import checked_settings, expected_size, make_config, read_settings
from ..opponent_mix import is_object, split_weight
from ..settings import FIRST_RELEASE, Config

_BUDGET = {"minutes", "steps"}
_LEAST_RATE = 0.01  # as a share of the usual one


class Start(NamedTuple):
    config: Config
    network: Network
    init_steps: int = 0  # the plies that the network has learned from already


def merged_settings(given: dict[str, Any], file: File | None) -> dict[str, Any]:
    """The caller's settings win over the file's, and a budget replaces the file's whole."""
    stored = {} if file is None else read_settings(file)
    if given.keys() & _BUDGET:
        stored = {name: value for name, value in stored.items() if name not in _BUDGET}
    if "opponent" not in given:
        check_repeated(stored.get("opponent", ()), (), file)
    for name in ("network", "algorithm"):
        if name not in given and names_code(stored.get(name)):
            raise PlygroundError(
                f"{file} names the {name} {quote(stored[name])}, which runs code: repeat it with --{name}"
            )
    return stored | given


def fresh_start(game: Game, settings: dict[str, Any], user_network: Any) -> Start:
    config, start, init_steps = (_from_checkpoint if "init" in settings else _from_nothing)(
        game, settings, user_network
    )
    whose = settings.get("init") or ("this module" if kind_of(start).is_users else f"the {config.network} network")
    if has_policy(start) and not ALGORITHMS[config.algorithm].needs_policy:
        raise PlygroundError(
            f"{whose} gives a policy and a value, which {config.algorithm} cannot train: use --algorithm alphazero"
        )
    if ALGORITHMS[config.algorithm].needs_policy and not has_policy(start):
        raise PlygroundError(
            f"{config.algorithm} needs a network that gives a policy and a value, such as policy-mlp or resnet, and "
            f"{whose} has no policy: choose one of those, or --algorithm dqn"
        )
    return Start(config, start, init_steps)


def _from_nothing(game: Game, settings: dict[str, Any], user_network: Any) -> Start:
    config = make_config(game, settings)
    if KINDS[config.network].is_users and user_network is None:
        raise PlygroundError(
            "these settings are for your own network: add --network py:MODULE:NAME, or in Python network=..."
        )
    start = KINDS[config.network].fresh(game, config.width, config.seed, user_network, config.patterns)
    return Start(make_config(game, settings | {"seed": config.seed}, start.rates_actions), start)


def _from_checkpoint(game: Game, settings: dict[str, Any], user_network: Any) -> Start:
    checkpoint = read_checkpoint(init_path(game, settings["init"]))
    start = checkpoint.weights_for(game, user_network)
    patterns = checkpoint.header["config"].get("patterns")
    if settings.get("patterns", patterns) != patterns:
        raise PlygroundError(f"{settings['init']} brings its own patterns: drop the patterns setting")
    shape = _shape(start) | checked_settings(
        {"patterns": patterns, "algorithm": checkpoint.header["config"].get("algorithm")}
    )
    config = make_config(
        game, shape | _meaning(game, checkpoint) | settings | {"network": shape["network"]}, start.rates_actions
    )
    start = kind_of(start).widened(start, config.width, config.seed)
    for name, value in _shape(start).items():
        if settings.get(name, value) != value:
            raise PlygroundError(
                f"{settings['init']} has {name} {value}, so it cannot start a run with {settings[name]}"
            )
    init_steps = _steps_learned(game, checkpoint)
    return Start(dataclasses.replace(config, **_lowered_rates(game, config, init_steps, settings)), start, init_steps)


def _meaning(game: Game, checkpoint: Checkpoint) -> dict[str, Any]:
    """The settings that say what a checkpoint's values mean. With no `margin_scale`, they are of winning alone."""
    stored = checkpoint.header["config"]
    meaning = {"discount": stored.get("discount")}
    if knowledge_of(game).final_margins is not None:
        meaning["margin_scale"] = stored.get("margin_scale", 0)
    return checked_settings(meaning)


def _steps_learned(game: Game, checkpoint: Checkpoint) -> int:
    """Over all the runs that led to it. What it learned under other rules does not count."""
    if changed_part(game, checkpoint.header):
        return 0
    counts = (checkpoint.header.get(name, 0) for name in ("steps", "init_steps"))
    return sum(whole_number("a checkpoint's steps", count, 0, 10**18) for count in counts)


def _lowered_rates(game: Game, config: Config, init_steps: int, given: dict[str, Any]) -> dict[str, Any]:
    """Rates fall in a line over a run. These are where one long run would be, when only this run's plies are left."""
    steps = expected_size(game, config)[0]
    share = max(_LEAST_RATE, steps / (init_steps + steps))
    names = ["learning_rate", "table_rate"] if "table_rate" in KINDS[config.network].settings else ["learning_rate"]
    return {name: float(f"{share * getattr(config, name):.3g}") for name in names if name not in given}


def _shape(network: Network) -> dict[str, Any]:
    description = network.describe()
    return {"network": description["name"]} | ({"width": description["width"]} if "width" in description else {})


def resumed_config(
    game: Game, header: dict[str, Any], given: dict[str, Any], refit_envs: bool = False, rates_actions: bool = False
) -> Config:
    """The stored settings. Only the budget may change, and it counts from the run's very start.

    With `refit_envs`, a larger budget brings the number of games that a fresh run of that size would have.
    """
    stored = FIRST_RELEASE | checked_settings(header["config"])
    check_repeated(stored["opponent"], [split_weight(entry)[0] for entry in given.get("opponent", ())], "the run")
    for name in given.keys() - _BUDGET - ({"data"} & stored.keys()):  # Files are compared by what they hold.
        same = _repeats_mix(given[name], stored[name]) if name == "opponent" else given[name] == stored.get(name)
        if not same:
            raise PlygroundError(
                f"a resumed run keeps its {name}, {quote(stored.get(name))}: to change it, start one with --init"
            )
    budget = {name: given[name] for name in given.keys() & _BUDGET}
    if budget.get("steps", header["steps"]) < header["steps"] or (
        budget.get("minutes") != stored.get("minutes")
        and 60 * budget.get("minutes", header["seconds"]) < header["seconds"]
    ):
        raise PlygroundError(
            f"the budget is for the whole run, which is already at {header['steps']:,} steps "
            f"and {header['seconds'] / 60:.2f} minutes: give a larger one"
        )
    kept = {name: value for name, value in stored.items() if not budget or name not in _BUDGET}
    if refit_envs and budget:
        fitting = make_config(
            game, {name: value for name, value in kept.items() if name != "envs"} | budget, rates_actions
        )
        kept["envs"] = max(stored["envs"], fitting.envs)
    # A run that was stored without these learned from wins and losses, and by Adam, whatever the defaults are now.
    absent: dict[str, Any] = {name: stored.get(name) for name in ("margin_scale", "optimizer")}
    return dataclasses.replace(make_config(game, kept | budget), **absent)


def _repeats_mix(given: Sequence[str], stored: Sequence[str]) -> bool:
    """Either the whole mix in the same shares, or just the opponents that run code, with their weights or with none."""
    new, old = _weights(given), _weights(stored)
    if new.keys() == {spec for spec in old if _runs_code(spec)} and all(
        entry.strip() == split_weight(entry)[0] or split_weight(entry) in old.items() for entry in given
    ):
        return True
    scale = sum(old.values()) / sum(new.values())
    return new.keys() == old.keys() and all(math.isclose(scale * new[spec], old[spec]) for spec in old)


def _weights(entries: Sequence[str]) -> dict[str, float]:
    mix = list(map(split_weight, entries))
    return {spec: sum(weight for other, weight in mix if other == spec) for spec, _ in mix}


def check_repeated(stored: Sequence[str], repeated: Sequence[str], source: object) -> None:
    for spec, _ in map(split_weight, stored):
        if _runs_code(spec) and spec not in repeated:
            remedy = (
                "is an object: repeat it in Python" if is_object(spec) else "runs a program: repeat it with --opponent"
            )
            raise PlygroundError(f"{source} names the opponent {quote(spec)}, which {remedy}")


def resume_command(game: Game, config: Config, folder: Path, user_network: Any) -> str:
    """With the opponents and the network that run code, since only a command line may name those."""
    programs = [spec for spec, _ in map(split_weight, config.opponent) if _runs_code(spec)]
    words = ["plyground", "train", game.spec, "--resume", str(folder)]
    words += [word for spec in programs for word in ("--opponent", spec)]
    words += ["--network", user_network] if isinstance(user_network, str) else []
    return shlex.join(words) if os.name == "posix" else subprocess.list2cmdline(words)


def _runs_code(spec: str) -> bool:
    return is_object(spec) or spec.partition(":")[0].strip().lower() in RUNS_PROGRAMS
