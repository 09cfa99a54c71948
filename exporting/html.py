"""A checkpoint as one HTML file: the page of `serve`, with `page/api.js` in place of the server.

The file holds the pattern network as text, with every weight exact, for `page/network.js` to read.
"""

import base64
import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.networks.checkpoint import MODEL_FILE, SHIPPED, SNAPSHOT_FOLDER, Checkpoint, holds_pattern_network
from ..agents.networks.network import UNPROVEN, Tensors
from ..agents.networks.pattern.dense import BENT, LANES, TABLE_SCALE
from ..agents.networks.pattern.network import PatternNetwork
from ..agents.networks.pattern.storage import is_sparse
from ..agents.networks.players import LEVELS, ladder
from ..agents.specs import load_player
from ..core.errors import PlygroundError
from ..core.text import printable
from ..games.connect4 import game as connect4
from ..games.game import Game
from ..games.knowledge import plane_words
from ..games.lines import fourline, tictactoe
from ..games.lines import large as large_lines
from ..games.lines import small as small_lines
from ..games.othello import game as othello
from ..games.othello import large as large_othello
from ..games.othello import small as small_othello
from ..web.views import game_view

_STATIC = Path(__file__).parents[1] / "web" / "static"
_SERVERLESS = Path(__file__).with_name("page")
# The games whose rules the page has, by the function that makes their knowledge, since its file defines the planes.
# Each has the name of the function in `page/planes.js` that finds the same planes.
_PLANES: dict[Callable[[Game], Any], str] = {
    tictactoe.make_knowledge: "none",
    fourline.make_knowledge: "forcing",
    connect4.make_knowledge: "threatsAndTactics",
    small_lines.make_knowledge: "threats",
    large_lines.make_knowledge: "turn",
    othello.make_knowledge: "mobilityAndSafety",
    small_othello.make_knowledge: "mobility",
    large_othello.make_knowledge: "turnAndMobility",
}
_POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:"


def _terms(network: PatternNetwork) -> Tensors:
    """Bit by bit, what each adds to which patterns' indices. Here a plane's bits are its cells, row by row."""
    game = network.game
    indexing = network.indexing
    if is_sparse(indexing):
        patterns, bits, weights = indexing["pattern_terms"].T
    else:
        by_bit = indexing["pattern_weights"].reshape(len(indexing["pattern_sizes"]), -1)
        patterns, bits = by_bit.nonzero()
        weights = by_bit[patterns, bits]
    planes = game.knowledge.plane_count
    cells = game.squares.size
    places = np.full((planes, 64 * plane_words(game)), planes * cells)  # A bit that is off the board is never set.
    places[:, game.squares.ravel()] = np.arange(planes * cells).reshape(planes, cells)
    order = np.argsort(places.flat[bits], kind="stable")
    return {
        "termStarts": np.searchsorted(places.flat[bits][order], np.arange(planes * cells + 1)).astype(np.uint32),
        "termPatterns": patterns[order].astype(np.uint16),
        "termWeights": weights[order].astype(np.uint16),
    }


def _table(network: PatternNetwork) -> Tensors:
    """Each distinct row once, from the row of zeros up by size, and column by column: like weights compress best."""
    padded = np.pad(network.table, ((1, 0), (0, 0)))
    _, firsts, places = np.unique(padded.view(f"V{padded[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    rows = padded[firsts].astype(np.int32)
    order = np.argsort(np.log2(1 + abs(rows).sum(axis=1)).round(), kind="stable")
    table = rows[order].T
    row_map = np.argsort(order).astype(np.uint32)[places[1:]]
    return {
        "table": (table << 1 ^ table >> 31).astype(np.uint16),
        "rowMap": row_map[network.indexing["row_map"]] if is_sparse(network.indexing) else row_map,
    }


def _packed_network(network: PatternNetwork) -> tuple[dict[str, Any], str]:
    """What describes the network and its tensors, and the tensors as text."""
    indexing = network.indexing
    ends = indexing["region_ends"]
    sizes = indexing["pattern_sizes"]
    tensors = {
        **_terms(network),
        **_table(network),
        "starts": indexing["pattern_starts"].astype(np.uint32),
        "lastIndices": (sizes - 1).astype(np.uint16),
        "regionOf": np.searchsorted(ends, np.arange(len(sizes)), side="right").astype(np.uint16),
        "stages": indexing["stages"].astype(np.uint16),
        "body": network.body,
    }
    little = (one.astype(one.dtype.newbyteorder("<")).ravel() for one in tensors.values())
    by_byte = b"".join(one.view(np.uint8).reshape(-1, one.itemsize).T.tobytes() for one in little)
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # Weights hold no repeats that are worth a search.
    packed = packer.compress(by_byte) + packer.flush()
    facts = {"width": network.width, "lanes": LANES, "bent": BENT.tolist(), "regions": len(ends)}
    return {
        "network": facts | {"tableScale": TABLE_SCALE, "unproven": UNPROVEN},
        "tensors": [{"name": name, "type": one.dtype.name, "length": one.size} for name, one in tensors.items()],
    }, base64.b64encode(packed).decode()


def _data_url(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def _script_json(value: Any) -> str:
    """No text in it can end its element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _import_map() -> str:
    """Every module by its bare name, since one that is inside a URL has no folder."""
    sources = {
        path.name: path.read_text("utf-8") for one in (_STATIC, _SERVERLESS) for path in sorted(one.glob("*.js"))
    }
    imports = {name: _data_url("text/javascript", text.replace('from "./', 'from "')) for name, text in sources.items()}
    return _script_json({"imports": imports})


def _page() -> str:
    """The page with all its files inside it."""
    page = (_STATIC / "index.html").read_text("utf-8")
    page = page.replace("icon.svg", _data_url("image/svg+xml", (_STATIC / "icon.svg").read_text("utf-8")))
    page = page.replace("<title>", f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n  <title>')
    page = page.replace(
        '<script type="module" src="main.js">',
        f'<script type="importmap">{_import_map()}</script>\n  <script type="module">import "main.js";',
    )
    return re.sub(
        r'<link rel="stylesheet" href="(.+)">',
        lambda link: f"<style>\n{(_STATIC / link[1]).read_text('utf-8')}</style>",
        page,
    )


def _rules(game: Game) -> dict[str, Any]:
    cells = {square: cell for cell, square in enumerate(np.ravel(game.squares).tolist())}
    return {
        "rows": game.rows,
        "columns": game.columns,
        "names": game.action_names,
        "startCells": game.start().board().ravel().tolist(),
        "lines": [[cells[square] for square in line] for line in game.lines],
        "drops": game.action_kind == "columns",
        "planes": _PLANES[game.make_knowledge],
    }


def _about(checkpoint: Checkpoint) -> str:
    """It names the run or the file, and none of the folders above that."""
    path = checkpoint.path.resolve()
    if path.parent == SHIPPED.resolve():
        name = "Plyground's own"
    elif path.parent.name == SNAPSHOT_FOLDER:
        name = printable(path.parents[1].name)
    else:
        name = printable(path.parent.name if path.name == MODEL_FILE else path.stem)
    return f"The network is {name}, trained for {checkpoint.header['steps']:,} steps. It plays in your browser."


def check_html_export(checkpoint: Checkpoint) -> None:
    game = checkpoint.game
    if game.make_knowledge not in _PLANES:
        raise PlygroundError(f"a page has the rules of Othello, Connect4 and k in a row, and none for {game.name}")
    if not holds_pattern_network(checkpoint.header):
        raise PlygroundError(f"a page can run only a pattern network, and {checkpoint.path} holds a torch one")


def html_source(checkpoint: Checkpoint) -> str:
    game = checkpoint.game
    player = load_player(checkpoint.path, game)
    description, weights = _packed_network(player.network)
    agent = description | {
        "game": game_view(game) | {"hasNetwork": True, "hinter": "dqn", "opponent": f"dqn:level={LEVELS}"},
        "rules": _rules(game),
        "ladder": ladder(player.network)[:-1].tolist(),
        "marginScale": player.margin_scale,
        "about": _about(checkpoint),
    }
    top, end, bottom = _page().rpartition("</body>")
    return (
        f'{top}  <script type="application/json" id="agent">{_script_json(agent)}</script>\n'
        f'  <script type="text/plain" id="weights">{weights}</script>\n{end}{bottom}'
    )
