"""The routes. They serve the page alone, and keep no game: each request carries its own moves.

A guard refuses foreign and oversized requests before anything reads them. Each search ends at its time limit, when its
page moves on, or when the server stops.
"""

import asyncio
import ipaddress
import itertools
import json
import logging
import math
import mimetypes
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Base64Bytes, BaseModel, Field, field_validator
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..agents.search.forest import MAX_GUIDED
from ..core.clock import awake_time
from ..core.errors import PlygroundError
from ..core.kernels.jit import compiler
from ..core.threads import TimeCap, TimeCapError, time_cap
from ..games.formats.game_files import games_in_text, text_of
from ..games.formats.notes import attempt
from ..games.game import Game
from ..games.position import position_text
from ..games.registry import FURTHER_GAMES, GAMES, make_game
from .catalogue import MAX_SECONDS, Catalogue, Games, Players
from .views import FIRST_OPPONENT, game_view, line_view, stored_view, thought_view

MAX_BODY = 16_384
MAX_FILE_BODY = 2_100_000  # for the one route that takes a file of games, which is 1.5 MB in base 64
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

MAX_LISTED_GAMES = 300
_MOST_NOTES = 4
# Python takes these from Windows's registry, where other programs may have set .js to text/plain.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}
_OVERRUN = 1.0  # so that a search for the full time can return its result

T = TypeVar("T")

MAX_SEARCHES = 4
_TICK = 0.05  # seconds


class _Guard:
    """Checking Host stops another site from reaching us by pointing its own name at this machine."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._listens_everywhere = host in ("0.0.0.0", "::")
        self._names = {"localhost", "127.0.0.1", "::1", host.lower()}
        if self._listens_everywhere:
            self._names.add(socket.gethostname().lower())

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._listens_everywhere and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False

    def _refusal(self, headers: Headers, most: int) -> JSONResponse | None:
        host = headers.get("host", "")
        length = headers.get("content-length", "0")
        if not self._is_ours(host):
            return JSONResponse({"error": "this server answers only to its own address"}, 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "this server answers only to its own page"}, 403)
        if "transfer-encoding" in headers or not length.isdecimal():
            return JSONResponse({"error": "a request must state its length"}, 411)
        if len(length) > 9 or int(length) > most:
            return JSONResponse({"error": f"a request may be at most {most:,} bytes"}, 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        most = MAX_FILE_BODY if scope.get("path") == "/api/read" else MAX_BODY
        refusal = self._refusal(Headers(scope=scope), most) if scope["type"] == "http" else None
        app = self._app if refusal is None else refusal
        await app(scope, receive, send_with_headers)


async def _stop_when_abandoned(request: Request, cap: TimeCap) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    cap.deadline = 0


async def _stop_when_late(is_loaded: threading.Event, cap: TimeCap) -> None:
    """Loading a player and compiling are not search time."""
    left = cap.seconds
    while left > 0:
        started = awake_time()
        await asyncio.sleep(_TICK)
        if is_loaded.is_set() and not compiler().is_busy:
            left -= awake_time() - started
    cap.deadline = 0


class _Searches:
    """The searches in progress."""

    def __init__(self) -> None:
        self.are_stopped = False
        self._caps: list[TimeCap] = []
        self._loads: list[threading.Event] = []  # for each search, whether it has its player

    @property
    def are_full(self) -> bool:
        return len(self._caps) >= MAX_SEARCHES

    @property
    def are_loading(self) -> bool:
        return not all(is_loaded.is_set() for is_loaded in self._loads)

    def stop(self) -> None:
        self.are_stopped = True
        for cap in self._caps:
            cap.deadline = 0

    async def run(
        self, request: Request, seconds: float, load: AbstractContextManager[Any], search: Callable[[Any], T]
    ) -> T:
        """`search` with the player that `load` gives, on a thread."""
        is_loaded = threading.Event()

        def work() -> T:
            with load as player:
                is_loaded.set()
                return search(player)

        with time_cap(seconds) as cap:
            cap.deadline = 0 if self.are_stopped else math.inf
            self._caps.append(cap)
            self._loads.append(is_loaded)
            stops = _stop_when_abandoned(request, cap), _stop_when_late(is_loaded, cap)
            watchers = list(map(asyncio.create_task, stops))
            try:
                return await run_in_threadpool(work)
            finally:
                for watcher in watchers:
                    watcher.cancel()
                self._caps.remove(cap)
                self._loads.remove(is_loaded)


class _Asked(BaseModel):
    @field_validator("*", mode="before")
    @classmethod
    def _whole_characters(cls, value: object) -> object:
        if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
            raise ValueError("the text holds half a character (a lone surrogate)")
        return value


class LineRequest(_Asked):
    game: str
    moves: str = ""
    since: int = Field(0, ge=0)


class ThinkRequest(_Asked):
    game: str
    moves: str = ""
    player: str
    checkpoint: str | None = None
    hint: bool = False


class ReadRequest(_Asked):
    game: str
    text: str = ""
    file: Base64Bytes | None = None  # in place of the text, since only the readers know a file's encoding
    name: str = "the text"


class VersionRequest(_Asked):
    checkpoint: str


class _Answer(JSONResponse):
    """All in ASCII, since a name in a file may hold what UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def _refusal(message: str, status: int = 400) -> _Answer:
    return _Answer({"error": message.encode(errors="replace").decode()}, status)


def _read(game: Game, name: str, text: str) -> dict[str, Any]:
    """The games that can be read, and notes on the rest. The last note counts them."""
    if not text.removeprefix("\ufeff").strip():
        raise PlygroundError(f"{name} is empty")
    notes: list[str] = []
    stored = list(itertools.islice(games_in_text(game, name, text, notes), MAX_LISTED_GAMES + 1))
    played = [one for one in stored if position_text(one.final)]
    if played:
        notes[:0] = [
            f"{name}, {one.place}: {' - '.join(one.players)} has no moves" for one in stored if one not in played
        ]
    has_more = len(stored) > MAX_LISTED_GAMES
    stored = played or stored
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES - 1 : -1] = [f"and {len(notes) - _MOST_NOTES:,} more notes"]
    games = list(map(stored_view, stored[:MAX_LISTED_GAMES]))
    return {"games": games, "more": has_more, "notes": notes}


def make_app(folders: Sequence[Path], host: str, network: Any = None, game_specs: Sequence[str] = ()) -> FastAPI:
    catalogue = Catalogue(folders)
    games = Games(game_specs)
    players = Players(catalogue, network)
    searches = _Searches()
    compiling = compiler()
    for game in map(make_game, GAMES):  # so that the first reply is as quick as any other
        with players.borrowed(game, FIRST_OPPONENT, None) as player:
            thought_view(player, game.start())
        line_view(game.start(), 0)
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from the network.
    app.state.searches = searches

    def listing() -> tuple[list[dict[str, Any]], list[str]]:
        checkpoints, notes = catalogue.listing()
        return checkpoints, notes + games.notes(entry["game"] for entry in checkpoints)

    for note in listing()[1]:
        logging.getLogger("plyground").warning("%s", note)

    @app.exception_handler(PlygroundError)
    def bad_input(request: Request, error: PlygroundError) -> _Answer:
        if searches.are_stopped and isinstance(error, TimeCapError):
            return _refusal("The server has been stopped. Start plyground serve again, and then press Resume.", 503)
        return _refusal(str(error))

    @app.exception_handler(RequestValidationError)
    def bad_request(request: Request, error: RequestValidationError) -> _Answer:
        return _refusal("; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()))

    @app.get("/api/setup")
    def setup(game: str = "") -> _Answer:
        checkpoints, notes = listing()
        listed = [game_view(one) for one in games.listing([*(entry["game"] for entry in checkpoints), game])]
        more = [name for name in FURTHER_GAMES if all(one["name"] != name for one in listed)]  # Each compiles.
        linked = attempt(games.named, game) if game else None  # A link may spell a variant in any way.
        return _Answer(
            {
                "games": listed,
                "more": more,
                "linked": linked.name if isinstance(linked, Game) else None,
                "refusal": str(linked) if isinstance(linked, PlygroundError) else None,
                "checkpoints": checkpoints,
                "notes": notes,
                "maxSeconds": MAX_SECONDS,
                "maxGuided": MAX_GUIDED,
                "hasServer": True,
            }
        )

    @app.get("/api/delay")
    async def delay() -> _Answer:
        """What keeps an answer, other than its search."""
        return _Answer("compiling" if compiling.is_busy else "loading" if searches.are_loading else "")

    @app.post("/api/version")
    def version(asked: VersionRequest) -> _Answer:
        return _Answer(str(catalogue.path(asked.checkpoint).stat().st_mtime_ns))

    @app.post("/api/read")
    def read(asked: ReadRequest) -> _Answer:
        text = asked.text if asked.file is None else text_of(asked.file)
        return _Answer(_read(games.named(asked.game), asked.name, text))

    @app.post("/api/line")
    def line(asked: LineRequest) -> _Answer:
        return _Answer(line_view(games.named(asked.game).parse(asked.moves), asked.since))

    @app.post("/api/think")
    async def think(asked: ThinkRequest, request: Request) -> _Answer:
        position = await run_in_threadpool(lambda: games.named(asked.game).parse(asked.moves))
        if searches.are_full:
            return _refusal(f"the server is busy with {MAX_SEARCHES} searches: try again in a moment", 429)
        load = players.borrowed(position.game, asked.player, asked.checkpoint)
        return await searches.run(
            request, MAX_SECONDS + _OVERRUN, load, lambda player: _Answer(thought_view(player, position, asked.hint))
        )

    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(_Guard, host=host)
    return app
