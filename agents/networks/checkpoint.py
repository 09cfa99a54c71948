"""The checkpoint format: one safetensors file that describes itself. docs/formats.md lists its contents.

A checkpoint of a user's game keeps digests of how that game behaves, so that it is never played under other rules.
They come from a fixed set of random games and not from the code, so a tidier or quicker version has the same ones.
Stored files hold them, so neither the games nor what is read of them may ever change.
"""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.advice import in_callers_terms
from ...core.errors import CheckpointError, NotANumberError, PlygroundError, quote
from ...core.options import as_list
from ...core.user_code import stand_in
from ...games.batches import RandomPly, Turns, play_at_random
from ...games.game import Game
from ...games.knowledge import plane_words
from ...games.registry import DEFINED_NAME, GAMES, built_in_named
from .inputs import planes_of
from .kinds import KINDS, kind_of
from .network import Kind, Network, Tensors
from .storage import pack, unpack

VERSION = 5
MODEL_FILE = "model.safetensors"
SNAPSHOT_FOLDER = "snapshots"
SHIPPED = Path(__file__).parents[2] / "checkpoints"
_HEADER_TYPES = {"game": str, "network": dict, "config": dict, "steps": int, "seed": int}

_CELLS = 30_000  # The random games are as many as make this many cells, so a large board gets fewer.
_MOST_GAMES = 2000


def upgrade_tensors(tensors: Tensors) -> Tensors:
    """Any release's tensors in today's format. They may hold several networks, each under a prefix such as `best/`."""
    # A pattern network of version 1 has no regions.
    prefixes = [name.removesuffix("pattern_sizes") for name in tensors if name.rpartition("/")[2] == "pattern_sizes"]
    return {f"{prefix}region_ends": np.zeros(0, np.int32) for prefix in prefixes} | tensors


def upgrade_description(description: dict[str, Any], tensors: Tensors) -> dict[str, Any]:
    """Any release's description of a network, with an entry for all that the file leaves unsaid."""
    if description["name"] == "pattern":  # Its tensors say everything.
        return description
    unsaid: dict[str, Any] = {
        "width": 1,  # A user's module has none.
        "planes": [],
        "inputs": "planes_last",
        "value": None,  # A lone output was a logit, whatever its last function.
        "whole_memory": False,  # Each number of a game's memory was clipped to a byte.
    }
    if description["name"] == "mlp":  # The first release's had no dueling head.
        unsaid["dueling"] = "value.weight" in tensors
    return unsaid | description


class Checkpoint:
    """`header` is as the file has it. `description`, of the network, and `tensors` are in today's format."""

    def __init__(self, path: Path, header: dict[str, Any], tensors: Tensors) -> None:
        self.path = path
        self.header = header
        self.description = upgrade_description(header["network"], tensors)
        self.tensors = upgrade_tensors(tensors)

    @property
    def game(self) -> Game:
        """A built-in one. A file never leads to a user's code."""
        game = built_in_named(self.header["game"])
        if game is None:
            raise CheckpointError(
                f"{self.path} is for a game of your own, {self.header['game']}, which cannot be exported"
            )
        return game

    @property
    def kind(self) -> Kind:
        name = self.description["name"]
        if name not in KINDS:
            raise CheckpointError(f"{self.path} holds the network {quote(name)}, not one that this release knows")
        return KINDS[name]

    @property
    def weight_count(self) -> int:
        return sum(values.size for name, values in self.tensors.items() if name not in self.kind.not_weights)

    def network(self, game: Game, user_network: Any = None) -> Network:
        """The network, for `game`. `user_network` is the caller's module, class or py: spec, or a list of them."""
        if self.header["game"] == game.name and (part := changed_part(game, self.header)):
            how = in_callers_terms(
                f"plyground train {game.spec} --init {self.path}", f"train(game, init={str(self.path)!r})"
            )
            raise CheckpointError(
                f"the {part} have changed since {self.path} was trained: restore them, or carry its weights over to a "
                f"new run with {how}"
            )
        return self.weights_for(game, user_network)

    def weights_for(self, game: Game, user_network: Any = None) -> Network:
        """The network, even if the game has been edited since. It may then play badly, until it is trained again."""
        if self.header["game"] != game.name:
            raise CheckpointError(f"{self.path} is a checkpoint for {self.header['game']}, not for {game.name}")
        kind = self.kind
        description = self.description
        candidates = as_list(user_network)
        if kind.is_users and not candidates:
            raise CheckpointError(
                f"{self.path} holds the weights of your own class {quote(description.get('class'))}: add "
                + in_callers_terms(f"--network py:MODULE:{_maker(description)}", f"network={_maker(description)}")
            )
        try:
            return kind.load(game, self.tensors, description, candidates)
        except CheckpointError as error:
            raise CheckpointError(f"{self.path} cannot be used: {error}") from None


def _maker(description: dict[str, Any]) -> str:
    name = str(description.get("maker"))
    return name if "maker" in description and name.isidentifier() else "NAME"


def holds_pattern_network(header: dict[str, Any]) -> bool:
    """Only that one can serve the engine, a page or a searching Kaggle agent. The header may be an unchecked one."""
    description = header.get("network")
    return isinstance(description, dict) and description.get("name") == "pattern"


def all_finite(tensors: Tensors) -> bool:
    return all(np.isfinite(values).all() for values in tensors.values())


def network_header(network: Network) -> dict[str, Any]:
    """What a stored file says of its network, and of the game that it is for."""
    behaviour = _stored_behaviour(network.game, network.reads_planes)
    return {"game": network.game.name, "network": network.describe(), **behaviour}


def checkpoint_bytes(network: Network, config: dict[str, Any], steps: int, seed: int, init_steps: int = 0) -> bytes:
    """The same weights and settings give the same bytes, so a checkpoint holds no date and no duration."""
    tensors = kind_of(network).stored(network.tensors(), config)
    if not all_finite(tensors):
        raise NotANumberError("the network's weights are not all finite")
    header = network_header(network) | {"config": config, "steps": steps, "seed": seed}
    if init_steps:
        header["init_steps"] = init_steps
    return pack("checkpoint", VERSION, header, tensors)


def shipped_path(game: Game) -> Path:
    if game.name not in GAMES:
        how = in_callers_terms(f"plyground train {game.spec}", "train(game)")
        raise CheckpointError(f"no network is shipped for {game.name}: make one with {how}, and give its path")
    return SHIPPED / f"{game.name}.safetensors"


def checkpoint_path(name: str) -> Path:
    """A path as it is, or for a game's name, its shipped network."""
    if name.lower() == "dqn":
        raise PlygroundError(f"each game has its own shipped network: name one of {', '.join(GAMES)}")
    game = built_in_named(name) if name.lower() in GAMES or not Path(name).exists() else None
    return shipped_path(game) if game else Path(name)


def init_path(game: Game, init: str) -> str:
    """Where the `init` setting points. As a player's spec does, `dqn` means the game's shipped network."""
    return str(shipped_path(game)) if init.strip().lower() == "dqn" else init


def snapshot_name(steps: int) -> str:
    return f"step-{steps:012d}.safetensors"


def snapshots_of(run: Path) -> dict[int, Path]:
    """A run's snapshots by their steps, earliest first."""
    paths = (run / SNAPSHOT_FOLDER).glob("step-*.safetensors")
    return dict(sorted((int(path.stem[5:]), path) for path in paths if path.stem[5:].isdecimal()))


def read_checkpoint(path: "str | os.PathLike[str]") -> Checkpoint:
    """Read a checkpoint, or a run's best one. Raises `CheckpointError`."""
    file = stand_in(os.fspath(path)) or Path(os.path.expanduser(path))
    if os.path.isdir(file):
        file /= MODEL_FILE
    header, tensors = unpack(file, "checkpoint", VERSION)
    has_entries = all(isinstance(header.get(key), kind) for key, kind in _HEADER_TYPES.items())
    if not has_entries or not isinstance(header["network"].get("name"), str):
        raise CheckpointError(f"{file} is altered or damaged: its header is incomplete")
    if not built_in_named(header["game"]) and not DEFINED_NAME.fullmatch(header["game"]):
        raise CheckpointError(f"{file} is for the game {quote(header['game'])}, which this release does not have")
    if not all_finite(tensors):
        raise CheckpointError(f"{file} holds weights that are not finite")
    return Checkpoint(file, header, tensors)


class Behaviour(NamedTuple):
    rules: str  # of the boards, the legal actions, the turns and the results
    planes: list[str]  # of each plane that a network can read, up to the last one that is ever set


@functools.cache
def behaviour_of(game: Game) -> Behaviour:
    count = min(_MOST_GAMES, _CELLS // game.squares.size)
    rules = hashlib.sha256()
    planes = [hashlib.sha256() for _ in range(game.knowledge.plane_count)]
    is_set = np.zeros(len(planes), bool)

    def draw(turns: Turns, choices: np.ndarray) -> np.ndarray:
        """NumPy's generators may change between its releases, and a stored digest must not."""
        words = np.frombuffer(hashlib.shake_128(str(turns.ply).encode()).digest(4 * count), "<u4")
        return np.asarray(words[turns.games] % choices)

    def see(ply: RandomPly) -> None:
        states = ply.turns.states
        observations, masks = game.observe(states)
        for seen in (observations, np.packbits(masks), ply.turns.sides.astype(np.int8)):
            rules.update(seen.tobytes())
        words = planes_of(game, states).reshape(len(masks), len(planes), plane_words(game))
        is_set[words.any(axis=(0, 2))] = True
        for number, plane in enumerate(planes):
            plane.update(words[:, number].tobytes())

    results = play_at_random(game, count, see, draw)
    rules.update(results.astype(np.int8).tobytes())
    in_use = np.flatnonzero(is_set).max(initial=-1) + 1
    return Behaviour(rules.hexdigest()[:16], [plane.hexdigest()[:8] for plane in planes[:in_use]])


def _stored_behaviour(game: Game, reads_planes: bool) -> dict[str, Any]:
    """The entries of a header. A built-in game needs none."""
    if not game.is_users:
        return {}
    behaviour = behaviour_of(game)
    return {"rules": behaviour.rules, "planes": behaviour.planes if reads_planes else []}


def changed_part(game: Game, header: dict[str, Any]) -> str | None:
    """What differs from when the header was stored: "rules", "planes" or nothing. Planes may be added at the end."""
    if "rules" not in header or not game.is_users:
        return None
    behaviour = behaviour_of(game)
    if header["rules"] != behaviour.rules:
        return "rules"
    planes = header.get("planes")
    return None if isinstance(planes, list) and behaviour.planes[: len(planes)] == planes else "planes"
