"""From what a user gives to a run's `Config`: the checks, the defaults that vary, and the form as TOML."""

import dataclasses
import math
import os
import secrets
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from ..agents.knowledge.contract import knowledge_of
from ..agents.networks.kinds import KINDS
from ..agents.specs import public_name
from ..core.errors import PlygroundError, as_number, quote, real_number, report_repeat, unknown, whole_number
from ..core.files import file_name
from ..core.machine import core_count
from ..core.text import read_text
from ..core.user_code import names_code
from ..evaluation.formats.game_files import MAX_FILES
from ..games.game import Game
from ..games.registry import GAMES, is_named
from .algorithms import ALGORITHMS, USERS_OWN
from .opponent_mix import is_object, seconds_a_ply, split_weight
from .settings import MAX_WORKERS, SETTINGS, Config
from .stored.defaults import stored_defaults

VERSION = 1
DEFAULT_MINUTES = 2.0
LISTS = ("opponent", "score_against", "data")  # the settings that hold several specs or files
MAX_OPPONENTS = 32
_ROUND_SECONDS = 2  # the most that opponents should be expected to take in a round


def _storable(name: str, text: str) -> str:
    if text != text.encode(errors="replace").decode():
        raise PlygroundError(f"{name} is stored in the run's config.toml, so it must be UTF-8: rename {quote(text)}")
    return text


def _checked(name: str, value: Any) -> Any:
    low, high = SETTINGS[name].metadata["range"]
    if name in LISTS:
        entries = [value] if isinstance(value, str | os.PathLike) else value
        kind, most = ("file", MAX_FILES) if name == "data" else ("spec", MAX_OPPONENTS)
        if not isinstance(entries, list | tuple) or not all(isinstance(e, str | os.PathLike) for e in entries):
            raise PlygroundError(f"{name} must be a {kind} or a list of {kind}s, not {quote(value)}")
        whole_number(f"the number of {kind}s in {name}", len(entries), 1, most)
        return tuple(_storable(name, str(entry)) for entry in entries)
    if not high:
        if not isinstance(value, str | os.PathLike):
            raise PlygroundError(f"{name} must be text, not {quote(value)}")
        return _storable(name, str(value)) if name == "init" or names_code(value) else str(value).strip().lower()
    number = as_number(value) if isinstance(value, str) else value
    if SETTINGS[name].type in (int, int | None):
        is_whole = isinstance(number, float) and number.is_integer()
        return whole_number(name, int(number) if is_whole else number, int(low), int(high))
    return real_number(name, number, low, high)


def setting_name(key: str) -> str:
    return str(key).strip().lower().replace("-", "_")


def checked_settings(settings: dict[str, Any] | Iterable[Sequence[Any]]) -> dict[str, Any]:
    """The settings that are given, under their own names and within their ranges. Of a repeated one, the last."""
    checked: dict[str, Any] = {}
    pairs: Iterable[Sequence[Any]] = settings.items() if isinstance(settings, dict) else settings
    for key, value in pairs:
        name = setting_name(key)
        if name not in SETTINGS:
            raise unknown("setting", key, SETTINGS)
        if value is not None:
            value = _checked(name, value)
            if checked.get(name, value) != value:
                report_repeat(name, value)
            checked[name] = value
    return checked


def make_config(game: Game, settings: dict[str, Any], rates_actions: bool = False) -> Config:
    """Fill in the defaults around checked settings. `rates_actions` tells which kind a user's own network is."""
    if not is_named(game, settings.get("game", game.name)):
        raise PlygroundError(f"these settings are for {settings['game']}, not for {game.name}")
    algorithm = settings.get("algorithm", Config.algorithm)
    if algorithm == USERS_OWN:
        raise PlygroundError("your own algorithm trains by itself, so only an experiment takes it: use experiment")
    if (traits := ALGORITHMS.get(algorithm)) is None:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    network = settings.get("network", traits.network)
    if (kind := KINDS.get(network)) is None:
        raise unknown("network", network, ["py:MODULE:NAME" if one.is_users else name for name, one in KINDS.items()])
    defaults: dict[str, Any] = {"seed": secrets.randbelow(2**31), "opening_plies": Config.opening_plies}
    defaults |= traits.defaults(game, kind, rates_actions) | {"network": network}
    if "data" in settings:
        defaults |= stored_defaults(traits.needs_policy, rates_actions)
    if game.name not in GAMES:
        most = min(game.rows * game.columns // 3, game.most_opening_plies)
        defaults["opening_plies"] = min(defaults["opening_plies"], most)
    if "minutes" not in settings and "steps" not in settings:
        defaults["minutes"] = DEFAULT_MINUTES
    config = Config(**{**defaults, **settings, "game": game.name})
    if "workers" not in defaults | settings and "workers" in (*kind.settings, *traits.settings):
        config = dataclasses.replace(config, workers=_fitting_workers(game, config))
    if "envs" not in settings:
        config = dataclasses.replace(config, envs=_fitting_envs(game, config))
    whole_number("envs", config.envs, len(config.opponent), 1 << 14)
    whole_number("opening_plies", config.opening_plies, 0, game.most_opening_plies)
    whole_number("envs * round_length * replay_rounds", replay_capacity(config), 1, traits.most_replay(game))
    if config.margin_scale and knowledge_of(game).final_margins is None:
        raise PlygroundError(f"margin_scale is for a game that is won by a margin, and {game.name} is not")
    if config.optimizer not in (None, "soap", "adam"):
        raise unknown("optimizer", config.optimizer, ("soap", "adam"))
    if config.optimizer and "optimizer" not in kind.settings:
        raise PlygroundError(f"the {network} network's update is compiled, so optimizer is for torch networks only")
    if config.stored_bits not in (None, 8, 16):
        raise PlygroundError(f"stored_bits must be 8 or 16, not {config.stored_bits}")
    if config.width % kind.width_step:
        raise PlygroundError(
            f"the {network} network's width must be a multiple of {kind.width_step}, not {config.width}"
        )
    return config


def _fitting_workers(game: Game, config: Config) -> int:
    """One for each core. A short run has too few rounds for many copies to pay, so it gets fewer."""
    most = dataclasses.replace(config, workers=min(core_count(), MAX_WORKERS))
    return min(most.workers, max(2, int(expected_size(game, most)[0]) // ALGORITHMS[config.algorithm].plies_a_worker))


def _fitting_envs(game: Game, config: Config) -> int:
    """A short run needs its share of rounds more than it needs full ones, and so does one with slow opponents."""
    for_budget = max(16, int(expected_size(game, config)[0]) // (200 * config.round_length))
    for_replay = ALGORITHMS[config.algorithm].most_replay(game) // (config.round_length * config.replay_rounds)
    for_opponents = _ROUND_SECONDS / max(1e-9, config.round_length * seconds_a_ply(game, config.opponent))
    usual = min(config.envs * group_count(config), 1 << 14)
    return max(len(config.opponent), min(usual, for_budget, int(for_opponents), for_replay))


def expected_size(game: Game, config: Config) -> tuple[float, float]:
    """Roughly, a run's (steps, seconds). It comes from the settings alone, so that what depends on it is repeatable."""
    alone = ALGORITHMS[config.algorithm].plies_a_second(game, config)
    speed = 1 / (1 / alone + seconds_a_ply(game, config.opponent))
    steps = min(config.steps or math.inf, 60 * speed * (config.minutes or math.inf))
    return steps, steps / speed


def group_count(config: Config) -> int:
    return ALGORITHMS[config.algorithm].groups(config)


def batches_a_round(config: Config) -> int:
    return math.ceil(config.reuse * config.envs * config.round_length / config.batch_size)


def replay_capacity(config: Config) -> int:
    return config.envs * config.round_length * config.replay_rounds


def as_dict(config: Config) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(config).items() if value is not None}


def public_settings(config: Config) -> dict[str, Any]:
    """As a checkpoint holds them. People hand it on, so they name no folder and no command."""
    settings = as_dict(config)
    settings["opponent"] = [_public_opponent(entry) for entry in config.opponent]
    if config.init:
        settings["init"] = file_name(config.init)
    if config.data:
        settings["data"] = [file_name(path) for path in config.data]
    if config.score_against:
        settings["score_against"] = [public_name(spec) for spec in config.score_against]
    return settings


def _public_opponent(entry: str) -> str:
    spec = split_weight(entry)[0]
    weight = entry.strip().removeprefix(spec)
    return (f"<{public_name(spec[1:-1])}>" if is_object(spec) else public_name(spec)) + weight


def as_toml(config: Config) -> str:
    return tomli_w.dumps({"version": VERSION, **as_dict(config)})


def read_settings(path: "str | os.PathLike[str]") -> dict[str, Any]:
    text = read_text(Path(path), limit=1 << 20)
    try:
        settings = tomllib.loads(text)
        version = settings.pop("version", VERSION)
        if whole_number("version", version, 1, 10**6) > VERSION:
            raise PlygroundError(f"it has the newer format version {version}: upgrade Plyground")
        return checked_settings(settings)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PlygroundError(f"{path} is not valid TOML: {error}") from None
    except PlygroundError as error:
        raise PlygroundError(f"{path}: {error}") from None
