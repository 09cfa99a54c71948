"""What a caller asks of a run, sorted into what a run stores and what only the caller's code can give."""

import dataclasses
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.networks.kinds import KINDS
from ..core.errors import PlygroundError
from ..core.files import File
from ..core.user_code import names_code
from ..games.game import Game
from .algorithms import ALGORITHMS, USERS_OWN
from .config import checked_settings, make_config
from .hooks import NO_HOOKS, Hooks
from .opponent_mix import CURRICULUM, as_text, split_weight
from .run.starting import merged_settings
from .settings import SETTINGS
from .stored.defaults import OF_PLAY

FOR_ANY_ALGORITHM = ("game", "algorithm", "minutes", "steps", "milestones", "score_games", "score_against")


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]  # checked
    user_network: Any  # a module, a class or a py: spec
    hooks: Hooks
    opponents: dict[str, Any]  # player objects, by their names in the `opponent` setting
    user_algorithm: Any = None  # a generator function or a py: spec

    @classmethod
    def of(cls, keywords: Iterable[tuple[str, Any]]) -> "Request":
        """From keywords of `train`. An `optimizer`, a `network` or an `algorithm` may be a name or code."""
        plain: list[tuple[str, Any]] = []
        hooks, code = {}, {}
        opponents: dict[str, Any] = {}
        for key, value in keywords:
            if key in vars(NO_HOOKS) and not (key in SETTINGS and isinstance(value, str)):
                hooks[key] = value
            elif (
                key in ("network", "algorithm")
                and value is not None
                and (names_code(value) or not isinstance(value, str))
            ):
                plain.append((key, USERS_OWN))
                code[key] = value
            elif key == "opponent" and value is not None:
                entries, opponents = as_text(value)
                plain.append((key, entries))
            else:
                plain.append((key, value))
        return cls(checked_settings(plain), code.get("network"), Hooks(**hooks), opponents, code.get("algorithm"))

    def over(self, file: File | None) -> "Request":
        """With a config file's settings beneath its own."""
        return dataclasses.replace(self, settings=merged_settings(self.settings, file))

    def keywords(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The keywords of `train` that ask for this, given all of a run's settings."""
        left_out = ("game", *self.unused(settings))
        keywords = {name: value for name, value in settings.items() if name not in left_out}
        keywords |= {name: getattr(self.hooks, name) for name in self.hooks.names}
        if self.opponents:
            mix = [(split_weight(entry), entry) for entry in settings["opponent"]]
            keywords["opponent"] = [(self.opponents[s], w) if s in self.opponents else entry for (s, w), entry in mix]
        return keywords | ({} if self.user_network is None else {"network": self.user_network})

    def unused(self, settings: dict[str, Any]) -> dict[str, str]:
        """Of all of a run's settings, those that would change nothing, each with the reason."""
        if self.user_algorithm is not None:
            ignored = [name for name in (*SETTINGS, *vars(NO_HOOKS)) if name not in FOR_ANY_ALGORITHM]
            return dict.fromkeys(ignored, "your own algorithm chooses how it trains")
        kind, traits = KINDS[settings["network"]], ALGORITHMS[settings["algorithm"]]
        whose = "your own network" if kind.is_users else f"the {settings['network']} network"
        reasons = {
            name: f"{settings['algorithm']} has no use for it" for one in ALGORITHMS.values() for name in one.settings
        }
        reasons |= {name: f"{whose} has no use for it" for one in KINDS.values() for name in one.settings}
        reasons = {name: reason for name, reason in reasons.items() if name not in (*kind.settings, *traits.settings)}
        if CURRICULUM not in (split_weight(entry)[0].lower() for entry in settings["opponent"]):
            reasons["curriculum_depth"] = "curriculum is not among the opponents"
        if "data" in settings:
            of_play = (*OF_PLAY, *(name for name in traits.settings if name not in kind.settings))
            reasons |= dict.fromkeys(of_play, "a run on stored games plays none")
        if "data" not in settings or traits.needs_policy:
            reasons["imitation"] = "it is for a DQN that learns from --data"
        if not self.hooks.takes_rate:
            reasons["learning_rate"] = "the optimizer hook has no lr argument left to take it"
        return reasons


def check_used(game: Game, given: Collection[str], runs: Sequence[tuple[Request, dict[str, Any]]]) -> None:
    """Refuse a `given` setting that none of the runs would use. One from a file only gets a note.

    A stored config holds every setting, so one at its default is let through.
    """
    unused = [request.unused(settings) for request, settings in runs]
    methods = {
        tuple((name, settings[name]) for name in ("algorithm", "network", "data") if name in settings)
        for request, settings in runs
        if not request.user_algorithm
    }
    defaults = [make_config(game, dict(method), by_action) for method in methods for by_action in (False, True)]
    for name, reason in unused[0].items():
        usual = [None, *(getattr(config, name, None) for config in defaults)]
        if name == "learning_rate" and name not in given and any("init" in settings for _, settings in runs):
            continue  # `init` has lowered it.
        is_set = any(name in request.hooks.names or settings.get(name) not in usual for request, settings in runs)
        if is_set and all(name in one for one in unused):
            if name in given:
                raise PlygroundError(f"{name} would change nothing, since {reason}: drop it")
            logging.getLogger("plyground").warning("The config's %s changes nothing, since %s.", name, reason)
