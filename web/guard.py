"""Refuses foreign and oversized requests before anything reads them."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 16_384
MAX_FILE_BODY = 2_000_000  # for the one route that takes a file of games
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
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

    def _refusal(self, headers: Headers, most: int) -> tuple[int, str] | None:
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if not self._is_ours(host):
            return 403, "this server answers only to its own address"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "this server answers only to its own page"
        if "transfer-encoding" in headers or not length.isdecimal():
            return 411, "a request must state its length"
        if len(length) > 9 or int(length) > most:
            return 413, f"a request may be at most {most:,} bytes"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        most = MAX_FILE_BODY if scope.get("path") == "/api/read" else MAX_BODY
        refusal = self._refusal(Headers(scope=scope), most) if scope["type"] == "http" else None
        app = self._app if refusal is None else JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)
