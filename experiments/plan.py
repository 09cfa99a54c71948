"""An experiment's plan: its arms, each a combination of settings, and how their runs are scored.

An arm also holds digests of the user's hooks, networks and bots, which tell whether they are still those that the
experiment began with.
"""

import collections
import dataclasses
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..agents.networks.checkpoint import init_path
from ..agents.player import Bot, close_player
from ..agents.programs import submission_source
from ..agents.specs import load_one_of, parse_spec, public_name
from ..core.digests import digest
from ..core.errors import PlygroundError, quote, whole_number
from ..core.files import File, file_name
from ..core.kernels.bits import derive_seed
from ..core.user_code import import_named, names_code
from ..evaluation.matches import MAX_GAMES
from ..games.game import Game
from ..games.openings import opening_length, random_opening
from ..games.position import Position
from ..training.opponents import CURRICULUM, POOL, SELF, is_object, split_weight
from ..training.request import Request, check_used
from ..training.run.judging import can_score_against
from ..training.run.run import public_stored
from ..training.settings import LISTS, SETTINGS, as_dict, setting_name
from ..training.sizes import yardstick
from ..training.train import checked_config
from .own_algorithm import own_settings

_UNLIKE = 0.95  # the share of the openings that must differ from one another
_MOST_PAIRS = 2000  # that are tried
_MOST_PLIES = 12  # of an opening. More would decide many games before they begin.


# A hook may change what it holds, as one that keeps a log does. This maps what each became to what it first was.
_origins: dict[str, str] = {}

MAX_RUNS = 10_000
_SCORING = {"milestones": 10, "score_games": 200}  # enough for a smooth curve
# The defaults that a run fits to its size, each with the settings that it must still follow.
_FITTED = {
    "envs": ("algorithm", "network"),
    "learning_rate": ("algorithm", "network", "init"),
    "table_rate": ("algorithm", "network", "init"),
}

Base = File | Mapping[str, Any]  # a config file, or keywords of `train`


class CodeDigests:
    """Each digest is of the code before the experiment first calls it. What the calls then change is no edit."""

    def __init__(self) -> None:
        self._first: dict[tuple[int, bool], tuple[Any, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for (_, weights), (code, first) in self._first.items():
            _origins[digest(code, weights=weights)] = first

    def of(self, code: Any, weights: bool = True) -> str:
        """`code` may be a py: spec."""
        code = import_named(code) if isinstance(code, str) else code
        if (id(code), weights) not in self._first:
            found = digest(code, weights=weights)
            self._first[id(code), weights] = code, _origins.get(found, found)
        return self._first[id(code), weights][1]


def is_module(network: Any) -> bool:
    """Whether it is a torch module itself, and not what makes one."""
    return hasattr(network, "state_dict") and not isinstance(network, type)


@dataclass(frozen=True)
class Arm:
    name: str
    shown: dict[str, Any]  # what sets it apart from the others, as plain values
    request: Request  # as the user gave it
    settings: dict[str, Any]  # all of them but the seed, with the defaults filled in
    code: dict[str, str]  # a digest of each algorithm, network, hook and bot of the user's that its runs call
    weights: str | None  # a digest that also covers the first weights, if the network was given as a module


class ArmOutline(NamedTuple):
    name: str
    shown: dict[str, Any]
    settings: dict[str, Any]
    defaults: dict[str, Any]  # those in which the arms differ


class Outline(NamedTuple):
    """What a summary needs of a plan. It holds no code, so a stored plan gives it too."""

    game: str
    against: list[str]
    games: int
    opening_plies: int | None
    arms: list[ArmOutline]


@dataclass(frozen=True)
class Plan:
    game: Game
    arms: list[Arm]
    seeds: int
    against: tuple[str, ...]
    games: int
    opening_plies: int | None  # of the games that score a run, if the user or a stored plan has chosen them

    def with_openings(self) -> "Plan":
        if self.opening_plies is not None:
            return self
        return dataclasses.replace(self, opening_plies=default_opening_plies(self.game, self.against, self.games))

    def differing_defaults(self) -> list[dict[str, Any]]:
        """For each arm, its values of the settings in which the arms differ though the user did not choose them."""
        built_in = [arm for arm in self.arms if arm.request.user_algorithm is None]
        differing = [
            name
            for name in SETTINGS
            if len({arm.settings.get(name) for arm in built_in if name not in arm.request.settings}) > 1
        ]
        listed = []
        for arm in self.arms:
            used = arm.settings.keys() - arm.request.settings.keys() - arm.request.unused(arm.settings).keys()
            listed.append({name: label(arm.settings[name]) for name in differing if name in used})
        return listed

    def public_arms(self) -> dict[str, dict[str, Any]]:
        """Each arm's name and `shown`, with no folder and no command."""
        settings = list(map(_public_settings, self.arms))
        names = told_apart(
            arm.name if public == arm.shown else " ".join(f"{key}={value}" for key, value in public.items())
            for arm, public in zip(self.arms, settings, strict=True)
        )
        return dict(zip(names, settings, strict=True))

    def outline(self) -> Outline:
        arms = [
            ArmOutline(arm.name, arm.shown, arm.settings, defaults)
            for arm, defaults in zip(self.arms, self.differing_defaults(), strict=True)
        ]
        return Outline(self.game.name, list(self.against), self.games, self.opening_plies, arms)

    def specs(self) -> set[str]:
        """Every player, checkpoint, and py: network or algorithm that a run may load."""
        found = set(self.against)
        for arm in self.arms:
            sparring = [split_weight(entry)[0] for entry in arm.settings.get("opponent", ())]
            found |= {spec for spec in sparring if spec.lower() not in (SELF, POOL, CURRICULUM) and not is_object(spec)}
            found |= set(arm.settings.get("score_against", ()))
            init = arm.settings.get("init")
            if init is not None and init_path(self.game, init) == init:  # Every install has the shipped networks.
                found.add(f"dqn:path={init}")
            found |= {one for one in (arm.request.user_network, arm.request.user_algorithm) if isinstance(one, str)}
        return found

    def game_files(self) -> set[str]:
        """Every file of stored games that a run learns from."""
        return {path for arm in self.arms for path in arm.settings.get("data") or ()}


def label(value: Any) -> Any:
    """A setting's value, a module or a hook, as a number or text."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return "+".join(str(label(part)) for part in value)
    return getattr(getattr(value, "func", value), "__name__", type(value).__name__)


def told_apart(names: Iterable[str]) -> Iterator[str]:
    counts: collections.Counter[str] = collections.Counter()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name} ({counts[name]})"


def _public_settings(arm: Arm) -> dict[str, Any]:
    stored = public_stored(arm.settings)
    public = {}
    for key, value in arm.shown.items():
        if key == "config":
            public[key] = file_name(value)
        elif value is not None and key in ("init", *LISTS) and key in stored:
            public[key] = label(stored[key])
        else:
            public[key] = public_name(value) if names_code(value) else value
    return public


def _checked_choices(vary: Mapping[str, Any]) -> dict[str, list[Any]]:
    choices: dict[str, list[Any]] = {}
    for key, values in vary.items():
        name = setting_name(key)
        if name in ("seed", "game"):
            raise PlygroundError(f"{name} cannot vary: an experiment has one game, and gives every arm the same seeds")
        if (
            isinstance(values, str)
            or not isinstance(values, Iterable)
            or not (values := list(itertools.islice(values, MAX_RUNS + 1)))
        ):
            raise PlygroundError(f"vary needs a list of values for {name}, not {quote(values)}")
        choices.setdefault(name, []).extend(
            value.item() if isinstance(value, np.generic) else value for value in values
        )
    return choices


def _request(base: Base, varied: dict[str, Any], common: dict[str, Any]) -> Request:
    """A varied value wins over a common one, and that over the base's."""
    listed = {setting_name(key): value for key, value in base.items()} if isinstance(base, Mapping) else {}
    if (common | varied).keys() & {"steps", "minutes"}:
        listed = {name: value for name, value in listed.items() if name not in ("steps", "minutes")}
    request = Request.of((listed | common | varied).items()).over(None if isinstance(base, Mapping) else base)
    request.settings.pop("seed", None)
    return request


def _digests(request: Request, against: Sequence[str], digests: CodeDigests) -> tuple[dict[str, str], str | None]:
    """An arm's `code` and `weights`."""
    network = request.user_network
    sparring = [split_weight(one)[0] for one in request.settings.get("opponent", ())]
    code = {f"{name} hook": digests.of(getattr(request.hooks, name)) for name in request.hooks.names}
    code |= {f"opponent {spec}": digests.of(spec) for spec in (*against, *sparring) if names_code(spec)}
    for spec in (*against, *sparring):
        if spec.partition(":")[0].strip().lower() == "kaggle":
            code[f"opponent {spec}"] = digest(submission_source(parse_spec(spec).options["target"]))
    if request.user_algorithm is not None:
        code["algorithm"] = digests.of(request.user_algorithm)
    # A built-in bot is named by its spec, and holds memory that changes as it plays.
    code |= {f"opponent {name}": digests.of(one) for name, one in request.opponents.items() if not isinstance(one, Bot)}
    if network is not None:
        code["network"] = digests.of(network, weights=not is_module(network))
    return code, digests.of(network) if is_module(network) else None


def _settings(game: Game, request: Request, scoring: dict[str, Any]) -> dict[str, Any]:
    if request.user_algorithm is not None:
        return own_settings(game, request, scoring)
    alone = {"workers": 1}  # Each run has one thread, and must not depend on the cores of any machine.
    config = checked_config(game, dataclasses.replace(request, settings=scoring | alone | request.settings))
    return {name: value for name, value in as_dict(config).items() if name != "seed"}


def make_plan(
    game: Game,
    vary: Mapping[str, Any],
    bases: Sequence[Base],
    common: dict[str, Any],
    seeds: int,
    against: Sequence[str],
    games: int,
    opening_plies: int | None,
    digests: CodeDigests,
) -> Plan:
    """Every arm is checked as `train` would check it, so that a bad value stops the experiment before it starts."""
    choices = _checked_choices(vary)
    seeds = whole_number("seeds", seeds, 1, MAX_RUNS)
    runs = max(1, len(bases)) * math.prod(map(len, choices.values())) * seeds
    if runs > MAX_RUNS:
        raise PlygroundError(f"this plan has {runs:,} runs, and an experiment may have at most {MAX_RUNS:,}")
    if "seed" in common:
        raise PlygroundError("an experiment sets each run's seed itself: give the number of seeds")
    if both := sorted(choices.keys() & common.keys()):
        raise PlygroundError(f"{both[0]} is both varied and set for every arm: keep one of the two")
    games = whole_number("games", games, 1, MAX_GAMES)
    if opening_plies is not None:
        opening_plies = opening_length(game, "opening plies", opening_plies)
    scoring = _SCORING | {"score_against": tuple(filter(can_score_against, against)) or (yardstick(game),)}
    arms: list[Arm] = []
    names: collections.Counter[str] = collections.Counter()
    for base, values in itertools.product(bases or [{}], itertools.product(*choices.values())):
        varied = dict(zip(choices, values, strict=True))
        if isinstance(base, Mapping):
            given = {setting_name(key): value for key, value in base.items()} | varied
        else:
            given = {"config": base} | varied
        name = " ".join(f"{key}={label(value)}" for key, value in given.items()) or "defaults"
        try:
            request = _request(base, varied, common)
            code, weights = _digests(request, against, digests)  # before the checks call any of it
            settings = _settings(game, request, scoring)
            if not arms or request.user_network is not None:  # The opponents must load, with this arm's network.
                for spec in against:
                    close_player(load_one_of(spec, game, request.user_network))
        except PlygroundError as error:
            raise type(error)(f"in the arm {name}: {error}" if given else str(error)) from None
        names[name] += 1
        plain = {
            key: settings.get(key, label(value)) if isinstance(value, str) and not names_code(value) else value
            for key, value in given.items()
        }
        shown = {key: label(value) for key, value in plain.items()}
        if names[name] > 1:
            name += f" ({names[name]})"
        arms.append(Arm(name, shown, request, settings, code, weights))
    arms = _with_common_defaults(arms)
    _check_distinct(arms)
    keywords = [*common, *choices, *(key for base in bases if isinstance(base, Mapping) for key in base)]
    check_used(game, set(map(setting_name, keywords)), [(arm.request, arm.settings) for arm in arms])
    return Plan(game, arms, seeds, tuple(against), games, opening_plies)


def _with_common_defaults(arms: list[Arm]) -> list[Arm]:
    """A lone run fits some defaults to its budget, its rounds and its opponents.

    Arms with the same algorithm and network all get the lowest, which fits each of them.
    """
    chosen: dict[str, dict[str, Any]] = {arm.name: {} for arm in arms}
    for name, follows in _FITTED.items():
        groups: dict[tuple[Any, ...], list[Arm]] = collections.defaultdict(list)
        for arm in arms:
            if arm.request.user_algorithm is None and name not in arm.request.settings:
                groups[_identity(arm.request.user_network), *map(arm.settings.get, follows)].append(arm)
        for alike in groups.values():
            value = min(arm.settings[name] for arm in alike)
            if name == "envs":  # Each opponent needs a game.
                value = max(value, *(len(arm.settings["opponent"]) for arm in alike))
            for arm in alike:
                chosen[arm.name][name] = value
    return [dataclasses.replace(arm, settings=arm.settings | chosen[arm.name]) for arm in arms]


def _check_distinct(arms: list[Arm]) -> None:
    seen: dict[tuple[Any, ...], Arm] = {}
    for arm in arms:
        request = arm.request
        code = [
            request.user_algorithm,
            request.user_network,
            *vars(request.hooks).values(),
            *request.opponents.values(),
        ]
        same = seen.setdefault((repr(arm.settings), *map(_identity, code)), arm)
        if same is not arm:
            raise PlygroundError(
                f"the arms {same.name} and {arm.name} have the same settings, so their runs would be the same"
            )


def _identity(code: Any) -> str | int:
    return code if isinstance(code, str) else id(code)


def default_opening_plies(game: Game, against: Sequence[str], games: int) -> int:
    """How many random plies open the games that score a run.

    It is a match's default, unless an opponent may always answer alike, and so replay a game from a repeated opening.
    """
    if all(name in ("random", "alphabeta", "mcts") and "path" not in given for name, given in map(parse_spec, against)):
        return game.opening_plies
    pairs = min((games + 1) // 2, _MOST_PAIRS)
    plies = game.opening_plies
    while plies < min(_MOST_PLIES, game.rows * game.columns // 2, game.most_opening_plies):
        boards = {_canonical_board(random_opening(game.start(), plies, derive_seed(0, pair))) for pair in range(pairs)}
        if len(boards) >= _UNLIKE * pairs:
            break
        plies += 1
    return plies


def _canonical_board(position: Position) -> bytes:
    """The same for a board's mirror images and turns, which a network may play alike."""
    board = position.board()
    return min(np.rot90(side, turns).tobytes() for side in (board, board.T) for turns in range(4))
