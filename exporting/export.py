"""Writing a network for other programs to run: as a page, as ONNX, or as one Python file for Kaggle's ConnectX."""

import base64
import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.networks.checkpoint import (
    MODEL_FILE,
    Checkpoint,
    checkpoint_path,
    holds_pattern_network,
    read_checkpoint,
    shipped_path,
)
from ..agents.networks.storage import peek
from ..agents.specs import check_network_is_used, network_brought_by
from ..core.advice import argument
from ..core.errors import PlygroundError, import_extra, require_torch
from ..core.files import check_output, write_whole
from ..games.formats.records import holds_records
from ..games.game import Game

_PAGES = (".html", ".htm")


def export(
    checkpoint: "str | os.PathLike[str] | Game",
    out: "str | os.PathLike[str]",
    *,
    network: Any = None,
    force: bool = False,
    search: bool = False,
) -> None:
    """Write `out`: a page that plays if it ends in .html, ONNX if in .onnx, or a Kaggle ConnectX agent if in .py.

    `checkpoint` may also be a game or its name, for the shipped network. `network` is your own module, class or py:
    spec, for a checkpoint trained with one. `force` replaces a file.
    With `search`, the Kaggle agent looks ahead for as long as Kaggle allows.
    """
    path = Path(out)
    suffix = path.suffix.lower()
    if suffix not in (*_PAGES, ".onnx", ".py"):
        raise PlygroundError(f"{path} must end in .html for a page, in .onnx, or in .py for a Kaggle ConnectX agent")
    if search and suffix != ".py":
        raise PlygroundError("only a Kaggle agent can search: a page or an ONNX file holds the network alone")
    if os.path.lexists(path) and not force:
        raise PlygroundError(f"{path} exists: choose another name, or replace it with {argument('force', True)}")
    check_output(path, "an export", lambda head: not holds_records(head) and not peek(path))
    if isinstance(checkpoint, Game):
        checkpoint = shipped_path(checkpoint)
    elif isinstance(checkpoint, str) and not (
        os.path.isfile(checkpoint) or os.path.isfile(Path(checkpoint, MODEL_FILE))
    ):
        checkpoint = checkpoint_path(checkpoint)
    found = read_checkpoint(checkpoint)
    network = network_brought_by(checkpoint) if network is None else network
    if suffix in _PAGES:
        from .html import check_html_export, html_source

        check_html_export(found)
        check_network_is_used([found.path], found.game, network)
        return write_whole(path, html_source(found).encode())
    if found.game.definition is not None:
        raise PlygroundError(
            f"this export holds the rules too, and has none for {found.game.name}: only the standard games and their "
            "variants up to 8x8 can be exported"
        )
    found.kind.check_export(found.tensors)
    check_network_is_used([found.path], found.game, network)
    if suffix == ".py":
        write_whole(path, kaggle_source(found, search).encode())
    else:
        require_torch("an export to ONNX")
        import_extra("onnxscript", "onnx")
        from .onnx import onnx_bytes

        write_whole(path, onnx_bytes(found.network(found.game, network)))


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def kaggle_source(checkpoint: Checkpoint, search: bool) -> str:
    game = checkpoint.game
    if game.family != "connect4":
        raise PlygroundError(f"ConnectX is connect4, and {checkpoint.path} is a checkpoint for {checkpoint.game.name}")
    if checkpoint.kind.is_users:
        raise PlygroundError("your own network cannot be rewritten in NumPy: export it as ONNX")
    if search and not holds_pattern_network(checkpoint.header):
        raise PlygroundError(
            f"only a pattern network is quick enough to search, and {checkpoint.path} holds a torch one"
        )
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **checkpoint.network(checkpoint.game).tensors())
    template = _source("kaggle_agent.py")
    if search:
        searching = re.sub(r"from \.kaggle_agent import .*\n", "", _source("kaggle_search.py"))
        template = template.partition("def agent(")[0] + searching
    for name, value in {"ROWS": game.rows, "COLUMNS": game.columns, "K": len(game.lines[0])}.items():
        template = re.sub(rf"(?m)^{name} = \d+", f"{name} = {value}", template, count=1)
    return template.replace('WEIGHTS = ""', f'WEIGHTS = "{base64.b64encode(archive.getvalue()).decode()}"')
