"""Player specs: `name:key=value,key=value`, a checkpoint's path, or a program such as `gtp:COMMAND`."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..core.advice import argument
from ..core.errors import PlygroundError, check_seed, quote, unknown
from ..core.files import file_name
from ..core.options import as_list, parse_options
from ..games.game import Game
from ..games.registry import GAMES, make_game
from .builders import BUILDERS, COSTS, RUNS_PROGRAMS, BuildContext, options_of
from .networks.checkpoint import read_checkpoint, shipped_path
from .networks.kinds import KINDS
from .player import Bot, Player, call_user_code, check_gives_values, close_player, player_name

PlayerLike = str | os.PathLike[str] | Player

_MAX_SPEC = 4096
_SHIPPED_BY_DEFAULT = ("dqn", "engine")  # the players that load a network even with no path


class Spec(NamedTuple):
    name: str
    options: dict[str, Any]  # for a program, "target" holds the rest of the spec


def parse_spec(spec: "str | os.PathLike[str]") -> Spec:
    """Check a spec's grammar and ranges. It loads nothing and runs nothing."""
    if not isinstance(spec, str):
        return Spec("dqn", {"path": os.fspath(spec)})
    if len(spec) > _MAX_SPEC or "\0" in spec:
        raise PlygroundError(f"a player spec is at most {_MAX_SPEC:,} printable characters, and {quote(spec)} is not")
    head, _, rest = spec.strip().partition(":")
    name = head.strip().lower()
    if name in RUNS_PROGRAMS:
        return Spec(name, {"target": rest.strip()})
    if name not in BUILDERS:
        if os.path.exists(spec.strip()) or re.search(r"[/\\]|\.\w+$", head) or re.match(r"\w:[/\\]", spec):
            return Spec("dqn", {"path": spec.strip()})
        name = name.replace("-", "").replace("_", "")
    if name not in BUILDERS:
        raise PlygroundError(f"{unknown('player', head, [*BUILDERS, *RUNS_PROGRAMS])}, or give a checkpoint's path")
    return Spec(name, parse_options(name, rest, options_of(name)))


def _build(context: BuildContext, spec: Spec) -> Player:
    if spec.name in RUNS_PROGRAMS:
        return RUNS_PROGRAMS[spec.name](context.game, context.label, spec.options["target"])
    return BUILDERS[spec.name](context, **spec.options)


def is_spec(player: object) -> bool:
    return isinstance(player, str | os.PathLike)


def label_of(player: PlayerLike) -> str:
    return os.fspath(player).strip() if isinstance(player, str | os.PathLike) else player_name(player)


def network_brought_by(player: object) -> Any:
    """The result of `train` stands for its checkpoint, and knows the user's own network if that needs one."""
    return getattr(player, "_user_network", None) if isinstance(player, os.PathLike) else None


def public_name(spec: str) -> str:
    """What a player is called in a file that is handed on: its spec, with no folder and no command."""
    head, colon, rest = spec.strip().partition(":")
    name = head.strip().lower()
    if name in ("gtp", "nboard"):
        return name
    if name in RUNS_PROGRAMS:
        return head + colon + file_name(rest)
    if name.replace("-", "").replace("_", "") in BUILDERS and colon:
        return re.sub(r"(?is)(path\s*=)(.*)", lambda found: found[1] + file_name(found[2]), spec.strip())
    return file_name(spec.strip())


def network_for(player: PlayerLike, game: Game, network: Any) -> Any:
    """`network`, if this one of a call's players is a checkpoint that needs it, or whose built-in network it names."""
    if not as_list(network):
        return None
    if isinstance(player, str | os.PathLike):
        name, options = parse_spec(player)
        if "path" not in options and name not in _SHIPPED_BY_DEFAULT:
            return None
        description = read_checkpoint(options.get("path") or shipped_path(game)).header["network"]
    elif isinstance(player, Bot) and hasattr(player, "network"):
        description = player.network.describe()
    else:
        return None
    kind = KINDS.get(description["name"])
    return network if kind is None or kind.is_users or description["name"] in as_list(network) else None


def check_network_is_used(players: Iterable[PlayerLike], game: Game, network: Any) -> None:
    if as_list(network) and all(network_for(player, game, network) is None for player in players):
        raise PlygroundError(
            f"{argument('network')} is for a checkpoint trained with that network, and no player here is "
            "one: drop it, or give the checkpoint's path as the player"
        )


def load_player(spec: PlayerLike, game: "Game | str", seed: int | None = None, *, network: Any = None) -> Any:
    """The player that a spec names. A player is returned as it is.

    `seed` fixes how it breaks ties. `network` is your own torch module, its class or a py: spec, for a
    checkpoint trained with one; any other player refuses it.
    Raises `PlygroundError`, or `CheckpointError` for a checkpoint that cannot be used.
    """
    game = make_game(game)
    if seed is not None:
        check_seed(seed)
    check_network_is_used([spec], game, network)
    if isinstance(spec, str | os.PathLike):
        network = network if as_list(network) else network_brought_by(spec)
        player = _build(BuildContext(game, label_of(spec), network), parse_spec(spec))
    elif isinstance(spec, type) or not callable(getattr(spec, "act", None)):
        raise PlygroundError(f"a player is a spec or an object with an act method, not {quote(spec)}")
    elif isinstance(spec, Bot) and spec.game is not game:
        raise PlygroundError(f"player {spec.name} was loaded for {spec.game.name}, not for {game.name}")
    else:
        player = spec
    if seed is not None and hasattr(player, "reset"):
        call_user_code(label_of(spec), "in reset", player.reset, seed)
    return player


def load_one_of(spec: PlayerLike, game: Game, network: Any, seed: int | None = None) -> Any:
    """One of a call's several players, so `network` may be meant for another."""
    return load_player(spec, game, seed, network=network_for(spec, game, network))


@contextlib.contextmanager
def loaded_analyst(spec: PlayerLike, game: Game, seed: int | None, network: Any) -> Iterator[Any]:
    """A player that gives values, for as long as the block lasts."""
    player = load_player(spec, game, seed, network=network)
    try:
        check_gives_values(player, label_of(spec))
        yield player
    finally:
        if is_spec(spec):
            close_player(player)


def spec_text(spec: "str | os.PathLike[str]") -> str:
    """Text that names the same player, even for a path that reads like a built-in name."""
    text = label_of(spec)
    return text if parse_spec(spec) == parse_spec(text) else f"dqn:path={text}"


def usual_player(game: Game, spec: str) -> str:
    """A command's default player, which is `spec` wherever a network is shipped.

    Any other takes a win, stops a loss in one, and answers in about a second.
    """
    if game.name in GAMES:
        return spec
    if game.definition is None:
        return "mcts:sims=10000,safe=true"
    # These rules are slower, and some are far slower, so the search goes by the clock.
    return (
        "alphabeta:time=1,eval=threats"
        if "eval=threats" in (game.knowledge.yardstick or "")
        else "mcts:time=1,safe=true"
    )


def seconds_a_move(game: Game, spec: str) -> float:
    """A guess from the spec alone, so that what depends on it is the same on every machine."""
    name, options = parse_spec(spec)
    if "time" in options:
        return float(options["time"])
    return COSTS[name](game, options)
