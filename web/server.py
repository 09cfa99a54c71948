"""Listening, and opening the page."""

import errno
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import Any, cast

import uvicorn

from ..core.errors import PlygroundError
from .app import make_app


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn waits for the requests in progress, so their searches must end."""
        cast(Any, self.config.app).state.searches.stop()
        super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise PlygroundError(f"port {port} is in use: choose another with --port") from None
        raise PlygroundError(f"cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Without it, each reply can wait 40 ms for an ACK.
    return listener


def _host_in_url(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return "localhost"
    return f"[{host}]" if ":" in host else host


def run_server(
    folders: Sequence[Path], host: str, port: int, browser: bool, network: Any, games: Sequence[str]
) -> None:
    if not host.strip():
        raise PlygroundError("--host needs an address, such as 127.0.0.1")
    with _listen(host, port) as listener:
        app = make_app(folders, host, network, games)
        url = f"http://{_host_in_url(host)}:{listener.getsockname()[1]}/"
        print(f"Plyground is at {url} (Ctrl-C stops it)", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        _Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan="off")).run([listener])
