"""From what a caller asks for to a run's settings and its first network. Each setting is resolved once, here."""

import dataclasses
import logging
import math
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..agents.networks.checkpoint import Checkpoint, changed_part, init_path, read_checkpoint
from ..agents.networks.kinds import KINDS, kind_of
from ..agents.networks.network import Head, Network
from ..core.advice import argument, in_callers_terms
from ..core.errors import PlygroundError, quote, unknown, whole_number
from ..core.files import File
from ..core.user_code import names_code
from ..games.game import Game
from ..games.registry import GAMES, is_named
from .defaults import DEFAULT_MINUTES, Case, defaults_for
from .hooks import NO_HOOKS, Hooks
from .opponents import CURRICULUM, as_text, check_repeated, runs_code, split_weight
from .settings import (
    BUDGET,
    MAX_ENVS,
    SETTINGS,
    USERS_OWN,
    Config,
    checked_settings,
    read_settings,
    unused_settings,
)
from .sizes import expected_size, fitted_envs, fitted_workers, most_replay, replay_capacity

ALGORITHMS = ("dqn", "alphazero")
FOR_ANY_ALGORITHM = ("game", "algorithm", "minutes", "steps", "milestones", "score_games", "score_against")
GIVEN = "given"
# The loop obeys these wherever they are set, so a run that has no use for one must not take it from a config file.
_INGREDIENTS = ("dueling", "output", "priority", "target_period", "n_step", "double")
_LEAST_RATE = 0.01  # of a run with `init`, as a share of the usual one


@dataclass(frozen=True)
class Request:
    """What a caller asks of a run, sorted into what a run stores and what only the caller's code can give."""

    settings: dict[str, Any]  # checked
    user_network: Any = None  # a module, a class or a py: spec
    hooks: Hooks = NO_HOOKS
    opponents: dict[str, Any] = field(default_factory=dict)  # player objects, by their names in the `opponent` setting
    user_algorithm: Any = None  # a generator function or a py: spec
    files: dict[str, str] = field(default_factory=dict)  # for each setting that came from a config file, that file

    @classmethod
    def of(cls, keywords: Iterable[tuple[str, Any]]) -> "Request":
        """From keywords of `train`. An `optimizer`, a `network` or an `algorithm` may be a name or code."""
        plain: list[tuple[str, Any]] = []
        hooks = {}
        code = {}
        opponents: dict[str, Any] = {}
        for key, value in keywords:
            is_code = value is not None and (names_code(value) or not isinstance(value, str))
            if key in vars(NO_HOOKS) and not (key in SETTINGS and isinstance(value, str)):
                hooks[key] = value
            elif key in ("network", "algorithm") and is_code:
                plain.append((key, USERS_OWN))
                code[key] = value
            elif key == "opponent" and value is not None:
                entries, opponents = as_text(value)
                plain.append((key, entries))
            else:
                plain.append((key, value))
        return cls(checked_settings(plain), code.get("network"), Hooks(**hooks), opponents, code.get("algorithm"))

    def over(self, file: File | None) -> "Request":
        """With a config file's settings beneath its own. A budget replaces the file's whole."""
        if file is None:
            return self
        replaced = {*self.settings, *(BUDGET if self.settings.keys() & BUDGET else ())}
        stored = {name: value for name, value in read_settings(file).items() if name not in replaced}
        check_repeated(stored.get("opponent", ()), (), file)
        for name in ("network", "algorithm"):
            if names_code(stored.get(name)):
                raise PlygroundError(
                    f"{file} names the {name} {quote(stored[name])}, which runs code: repeat it with {argument(name)}"
                )
        return dataclasses.replace(self, settings=stored | self.settings, files=dict.fromkeys(stored, str(file)))

    def keywords(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The keywords of `train` that ask for this, given all of a run's settings."""
        left_out = ("game", *self.unused(settings))
        keywords = {name: value for name, value in settings.items() if name not in left_out}
        keywords |= {name: getattr(self.hooks, name) for name in self.hooks.names}
        if self.opponents:
            keywords["opponent"] = [self._as_opponent(entry) for entry in settings["opponent"]]
        if self.user_network is not None:
            keywords["network"] = self.user_network
        return keywords

    def _as_opponent(self, entry: str) -> Any:
        spec, weight = split_weight(entry)
        return (self.opponents[spec], weight) if spec in self.opponents else entry

    def unused(self, settings: dict[str, Any]) -> dict[str, str]:
        """Of all of a run's settings, those that would change nothing, each with the reason."""
        if self.user_algorithm is not None:
            ignored = [name for name in (*SETTINGS, *vars(NO_HOOKS)) if name not in FOR_ANY_ALGORITHM]
            return dict.fromkeys(ignored, "your own algorithm chooses how it trains")
        reasons = unused_settings(settings["algorithm"], settings["network"], "data" in settings)
        if CURRICULUM not in (split_weight(entry)[0].lower() for entry in settings["opponent"]):
            reasons.setdefault("curriculum_depth", "curriculum is not among the opponents")
        if settings.get("target_period"):
            reasons["trace"] = "with target_period, returns have n_step plies"
        else:
            reasons.setdefault("n_step", "returns have a fixed length only with target_period")
        if settings.get("buffer"):
            reasons["replay_rounds"] = "buffer gives the size of the replay buffer"
        if "epsilon_start" not in settings:
            reasons.setdefault("epsilon_fraction", "epsilon moves only with epsilon_start")
        if not self.hooks.takes_rate:
            reasons["learning_rate"] = "the optimizer hook has no lr argument left to take it"
        return reasons


class Resolved(NamedTuple):
    config: Config
    origins: dict[str, str]  # where each setting came from


class Start(NamedTuple):
    config: Config
    origins: dict[str, str]
    network: Network
    init_steps: int  # the plies that the network has learned from already


def fresh_start(game: Game, request: Request) -> Start:
    """The network comes first, since the other defaults depend on its head."""
    given: dict[str, Any] = {"seed": secrets.randbelow(2**31)} | request.settings
    origins = {"seed": "drawn at random"} | dict.fromkeys(request.settings, GIVEN) | request.files
    init_steps = 0
    if "init" in given:
        checkpoint = read_checkpoint(init_path(game, given["init"]))
        network = _from_checkpoint(game, checkpoint, given, request.user_network)
        inherited = _inherited(game, checkpoint, network)
        origins = dict.fromkeys(inherited, "the checkpoint that it starts from") | origins
        given = inherited | given
        init_steps = _steps_learned(game, checkpoint)
    else:
        network = _from_nothing(game, given, request.user_network)
    resolved = resolve(game, given, network.head)
    _check_head(network, resolved.config)
    request.hooks.check(resolved.config)

    changes = _lowered_rates(game, resolved.config, init_steps, given) if init_steps else {}
    origins = resolved.origins | dict.fromkeys(changes, "lowered for a trained network") | origins
    if request.hooks.optimizer is not None:
        changes["optimizer"] = None
    if request.hooks.loss is not None:
        changes["loss"] = None
    return Start(dataclasses.replace(resolved.config, **changes), origins, network, init_steps)


def case_of(game: Game, settings: dict[str, Any], head: Head = Head.VALUE) -> Case:
    algorithm = settings.get("algorithm", "dqn")
    if algorithm == USERS_OWN:
        raise PlygroundError("your own algorithm trains by itself, so only an experiment takes it: use experiment")
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    if settings.get("preset") == "textbook" and (algorithm != "dqn" or "data" in settings):
        raise PlygroundError(
            "preset=textbook is a DQN that learns from its own play: drop it, or the algorithm or data"
        )
    has_two_planes = game.encoding.channels == 2
    case = Case(
        game=game.name,
        cells=game.squares.size,
        actions=game.num_actions,
        algorithm=algorithm,
        head=head,
        has_data="data" in settings,
        preset=settings.get("preset", "default"),
        loss=settings.get("loss"),
        is_small=game.is_small,
        on_bitboards=game.definition is None,
        is_plain=game.is_small and has_two_planes,
        fills_in_step=game.has_pass and has_two_planes,
        is_narrow=game.knowledge.is_narrow,
        is_compiled=game.is_compiled,
    )
    network = settings.get("network") or defaults_for(case)["network"].value
    if network not in KINDS:
        raise unknown("network", network, ["py:MODULE:NAME" if kind.is_users else name for name, kind in KINDS.items()])
    return case._replace(network=network)


def resolve(game: Game, given: dict[str, Any], head: Head = Head.VALUE) -> Resolved:
    """Fill in the defaults around checked settings, and check the whole."""
    if not is_named(game, given.get("game", game.name)):
        raise PlygroundError(f"these settings are for {given['game']}, not for {game.name}")
    case = case_of(game, given, head)
    unused = unused_settings(case.algorithm, case.network, case.has_data)
    given = {name: value for name, value in given.items() if name not in unused or name not in _INGREDIENTS}
    defaults = {name: default for name, default in defaults_for(case).items() if name not in given}
    values: dict[str, Any] = {name: default.value for name, default in defaults.items()}
    values |= given | {"game": game.name}
    origins = {name: f"the default for {default.row}" for name, default in defaults.items()}
    origins |= dict.fromkeys([*given, "game"], GIVEN)
    config = Config(**values)

    def fit(name: str, value: Any, origin: str) -> Config:
        if name in given or value == getattr(config, name):
            return config
        origins[name] = origin
        return dataclasses.replace(config, **{name: value})

    if "steps" not in given:
        config = fit("minutes", DEFAULT_MINUTES, "the default for every run")
    if game.name not in GAMES:
        most = min(case.cells // 3, game.most_opening_plies)
        config = fit("opening_plies", min(config.opening_plies, most), "fitted to the board")
    if "workers" not in unused:
        config = fit("workers", fitted_workers(game, config), "fitted to the machine's cores and the budget")
    config = fit("envs", fitted_envs(game, config), "fitted to the workers, the budget and the opponents")
    _check_config(game, config)
    return Resolved(config, origins)


def _check_config(game: Game, config: Config) -> None:
    """What a setting's own range cannot tell."""
    whole_number("envs", config.envs, len(config.opponent), MAX_ENVS)
    whole_number("opening_plies", config.opening_plies, 0, game.most_opening_plies)
    size = "buffer" if config.buffer else "envs * round_length * replay_rounds"
    whole_number(size, replay_capacity(config), 1, most_replay(game, config))
    if replay_capacity(config) < config.envs * config.round_length:
        raise PlygroundError(
            f"buffer must hold one round, which is envs * round_length = {config.envs * config.round_length:,} plies"
        )
    if config.output == "linear" and config.loss == "cross_entropy":
        raise PlygroundError("a linear output has no bounds, so it needs loss=huber or loss=mse")
    if config.margin_scale and game.knowledge.final_margins is None:
        raise PlygroundError(f"margin_scale is for a game that is won by a margin, and {game.name} is not")
    if config.optimizer and config.network == "pattern":
        raise PlygroundError("the pattern network's update is compiled, so optimizer is for torch networks only")
    if config.stored_bits not in (None, 8, 16):
        raise PlygroundError(f"stored_bits must be 8 or 16, not {config.stored_bits}")


def _check_width(network: str, width: int) -> None:
    step = KINDS[network].width_step
    if width % step:
        raise PlygroundError(f"the {network} network's width must be a multiple of {step}, not {width}")


def _check_head(network: Network, config: Config) -> None:
    whose = config.init or ("this module" if kind_of(network).is_users else f"the {config.network} network")
    if network.head is Head.POLICY and config.algorithm != "alphazero":
        raise PlygroundError(
            f"{whose} gives a policy and a value, which {config.algorithm} cannot train: use "
            + argument("algorithm", "alphazero")
        )
    if network.head is not Head.POLICY and config.network != "pattern" and config.algorithm == "alphazero":
        raise PlygroundError(
            f"alphazero needs the pattern network, or one that gives a policy and a value, such as policy-mlp or "
            f"resnet, and {whose} has no policy: choose one of those, or {argument('algorithm', 'dqn')}"
        )


def _from_nothing(game: Game, given: dict[str, Any], user_network: Any) -> Network:
    case = case_of(game, given)
    kind = KINDS[case.network]
    if kind.is_users and user_network is None:
        how = in_callers_terms("--network py:MODULE:NAME", "network=...")
        raise PlygroundError(f"these settings are for your own network: add {how}")
    settings = {name: default.value for name, default in defaults_for(case).items()} | given
    _check_width(case.network, settings["width"])
    variant = {name: settings[name] for name in kind.variants}
    return kind.fresh(game, settings["width"], given["seed"], user_network, given.get("patterns"), **variant)


def _from_checkpoint(game: Game, checkpoint: Checkpoint, given: dict[str, Any], user_network: Any) -> Network:
    network = checkpoint.weights_for(game, user_network)
    patterns = checkpoint.header["config"].get("patterns")
    if given.get("patterns", patterns) != patterns:
        raise PlygroundError(f"{given['init']} brings its own patterns: drop the patterns setting")
    if "width" in given:
        _check_width(_shape(network)["network"], given["width"])
        network = kind_of(network).widened(network, given["width"], given["seed"])
    for name, value in _shape(network).items():
        if given.get(name, value) != value:
            raise PlygroundError(f"{given['init']} has {name} {value}, so it cannot start a run with {given[name]}")
    return network


def _shape(network: Network) -> dict[str, Any]:
    description = network.describe()
    shape = {"network": description["name"]}
    if "width" in description:
        shape["width"] = description["width"]
    return shape | {name: description.get(name, usual) for name, usual in kind_of(network).variants.items()}


def _inherited(game: Game, checkpoint: Checkpoint, network: Network) -> dict[str, Any]:
    """The settings that say what the network is, and what its values mean."""
    stored = checkpoint.header["config"]
    inherited = {name: stored.get(name) for name in ("algorithm", "patterns", "discount")}
    if game.knowledge.final_margins is not None:
        inherited["margin_scale"] = stored.get("margin_scale", 0)  # Without one, it learned from winning alone.
    if network.describe().get("output") == "linear":
        inherited["loss"] = stored.get("loss", "huber")
    return _shape(network) | checked_settings(inherited)


def _steps_learned(game: Game, checkpoint: Checkpoint) -> int:
    """Over all the runs that led to it. What it learned under other rules does not count."""
    if changed_part(game, checkpoint.header):
        return 0
    counts = (checkpoint.header.get(name, 0) for name in ("steps", "init_steps"))
    return sum(whole_number("a checkpoint's steps", count, 0, 10**18) for count in counts)


def _lowered_rates(game: Game, config: Config, init_steps: int, given: dict[str, Any]) -> dict[str, Any]:
    """Rates fall in a line over a run. These are where one long run would be, when only this run's plies are left."""
    steps = expected_size(game, config).steps
    share = max(_LEAST_RATE, steps / (init_steps + steps))
    names = ["learning_rate", "table_rate"] if config.network == "pattern" else ["learning_rate"]
    return {name: float(f"{share * getattr(config, name):.3g}") for name in names if name not in given}


def resumed_config(game: Game, header: dict[str, Any], given: dict[str, Any], head: Head = Head.VALUE) -> Config:
    """The settings in a training state's header. Only the budget may change, and it counts from the run's very start.

    If `envs` was left to its default, a larger budget brings the number that a fresh run of that size would have.
    """
    stored = checked_settings(header["config"])
    check_repeated(stored["opponent"], [split_weight(entry)[0] for entry in given.get("opponent", ())], "the run")
    for name in given.keys() - BUDGET:
        if name == "data" and name in stored:  # Files are compared by what they hold.
            continue
        is_same = _repeats_mix(given[name], stored[name]) if name == "opponent" else given[name] == stored.get(name)
        if not is_same:
            raise PlygroundError(
                f"a resumed run keeps its {name}, {quote(stored.get(name))}: to change it, start one with "
                + argument("init")
            )
    budget = {name: given[name] for name in given.keys() & BUDGET}
    has_fewer_steps = budget.get("steps", math.inf) < header["steps"]
    has_less_time = 60 * budget.get("minutes", math.inf) < header["seconds"]
    if has_fewer_steps or (has_less_time and budget["minutes"] != stored.get("minutes")):
        raise PlygroundError(
            f"the budget is for the whole run, which is already at {header['steps']:,} steps "
            f"and {header['seconds'] / 60:.2f} minutes: give a larger one"
        )
    if budget:
        stored = {name: value for name, value in stored.items() if name not in BUDGET} | budget
    if budget and header["fitted_envs"]:
        unfitted = {name: value for name, value in stored.items() if name != "envs"}
        stored["envs"] = max(stored["envs"], resolve(game, unfitted, head).config.envs)
    config = Config(**stored)
    _check_config(game, config)
    return config


def _repeats_mix(given: Sequence[str], stored: Sequence[str]) -> bool:
    """Either the whole mix in the same shares, or just the opponents that run code, with their weights or with none."""
    new = _weights(given)
    old = _weights(stored)
    keeps_weights = all(
        entry.strip() == split_weight(entry)[0] or split_weight(entry) in old.items() for entry in given
    )
    if keeps_weights and new.keys() == {spec for spec in old if runs_code(spec)}:
        return True
    scale = sum(old.values()) / sum(new.values())
    return new.keys() == old.keys() and all(math.isclose(scale * new[spec], old[spec]) for spec in old)


def _weights(entries: Sequence[str]) -> dict[str, float]:
    mix = list(map(split_weight, entries))
    return {spec: sum(weight for other, weight in mix if other == spec) for spec, _ in mix}


def check_used(game: Game, given: Collection[str], runs: Sequence[tuple[Request, dict[str, Any]]]) -> None:
    """Refuse a `given` setting that none of the runs would use. One from a file only gets a note.

    A stored config holds every setting, so one at its default is let through.
    """
    unused = [request.unused(settings) for request, settings in runs]
    cases = {case_of(game, settings, head) for request, settings in runs if not request.user_algorithm for head in Head}
    tables = [defaults_for(case) for case in cases]
    for name, reason in unused[0].items():
        if not all(name in reasons for reasons in unused):
            continue
        usual = [None, *(table[name].value for table in tables if name in table)]
        is_set = any(name in request.hooks.names or request.settings.get(name) not in usual for request, _ in runs)
        if is_set and name in given:
            raise PlygroundError(f"{name} would change nothing, since {reason}: drop it")
        if is_set:
            logging.getLogger("plyground").warning("The config's %s changes nothing, since %s.", name, reason)
