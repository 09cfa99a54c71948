"""A Dask cluster as a pool. Only bytes and small functions go through the scheduler, so it needs no Plyground."""

import asyncio
import contextlib
import importlib
import logging
import math
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from ...core.clock import awake_time
from ...core.errors import PlayerError, PlygroundError, import_extra, one_line, quote
from .payload import own_code_by_value, pack_payload
from .pools import Chunk, Pool, Roster, packed

_CONNECT_SECONDS = 5
_LOOK_SECONDS = 2  # between counts of the workers, which may come and go
_FIRST_NOTE_SECONDS = 10  # until it is said again that there are no workers
_MOST_NOTE_SECONDS = 60  # between the later notes
_MOST_CRASHES = 2  # One may be another job's doing, which took all the memory.

_log = logging.getLogger("plyground")


class _Remote(NamedTuple):
    release: Callable[[], str]
    open_payload: Callable[[str, bytes], Any]
    run: Callable[[str, Any, bytes, bool], bytes | str | int]


def _remote_functions() -> _Remote:
    """They are local functions so that they travel as code, and can run on a worker with any Plyground or none."""

    def release() -> str:
        import importlib

        try:
            digest = importlib.import_module("plyground.core.machine").fingerprint()
        except ImportError:
            return "no Plyground that can serve a cluster"
        version = importlib.import_module("plyground").__version__
        return f"Plyground {version} ({digest}) on Python {sys.version_info.major}.{sys.version_info.minor}"

    def open_payload(wanted: str, data: bytes) -> Any:
        import importlib

        if release() != wanted:
            return release()
        return importlib.import_module("plyground.evaluation.parallel.payload").Payload(data)

    def run(wanted: str, payload: Any, work: bytes, apart: bool) -> Any:
        """A worker that joined late may have another release. It then answers with the name of that."""
        if release() != wanted:
            return release()
        if isinstance(payload, str):
            return payload
        return payload.run_apart(work) if apart else payload.run(work)

    return _Remote(release, open_payload, run)


@contextlib.contextmanager
def _connected(cluster: Any) -> Iterator[Any]:
    distributed = import_extra("distributed", "cluster")
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    if not isinstance(cluster, str) or not re.fullmatch(r"(\w+://)?[^\s/]+:\d+/?", cluster.strip()):
        raise PlygroundError(
            f"cluster must be a Dask client, or an address such as tcp://host:8786, not {quote(cluster)}"
        )
    address = cluster.strip().rstrip("/")
    try:
        security = distributed.Security().get_connection_args("client")
    except (OSError, ValueError) as error:
        raise PlygroundError(f"cannot use the certificates that Dask's settings name: {one_line(error)}") from None
    if address.startswith(("tls:", "wss:")) and security["ssl_context"] is None:
        raise PlygroundError(
            f"{address} needs certificates: name their files in DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"
        )

    async def identify() -> None:
        async with distributed.rpc(address, connection_args=security) as scheduler:
            if (await scheduler.identity())["type"] != "Scheduler":
                raise ConnectionError("it is a worker")

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs an event loop.
            # A client's own time limit does not cover a port that accepts the connection and then says nothing.
            thread.submit(asyncio.run, asyncio.wait_for(identify(), _CONNECT_SECONDS)).result()
        client = distributed.Client(address, timeout=2 * _CONNECT_SECONDS, set_as_default=False)
    except TimeoutError:
        raise PlygroundError(f"no Dask scheduler answers at {address} within {_CONNECT_SECONDS:g} s") from None
    except Exception as error:
        raise PlygroundError(f"no Dask scheduler answers at {cluster}: {one_line(error.__cause__ or error)}") from None
    with client:
        yield client


class _ThreadCount:
    """Counts the cluster's threads, and keeps saying so while there are none."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._count = 0
        self._looked = -math.inf
        self._empty_since: float | None = None
        self._next_note = 0.0

    def count(self) -> int:
        now = awake_time()
        if now > self._looked + _LOOK_SECONDS and self._client.status == "running":
            self._count = sum(self._client.nthreads().values())
            self._looked = now
            self._note(now)
        return max(1, self._count)

    def has_any(self) -> bool:
        return self._empty_since is None

    def _note(self, now: float) -> None:
        if self._count:
            if self._empty_since is not None:
                _log.warning("The cluster has workers now.")
            self._empty_since = None
        elif self._empty_since is None:
            _log.warning("The cluster has no workers. Waiting for them; Ctrl-C stops the command.")
            self._empty_since = now
            self._next_note = now + _FIRST_NOTE_SECONDS
        elif now >= self._next_note:
            waited = now - self._empty_since
            _log.warning("The cluster has had no workers for %s. Still waiting.", timedelta(seconds=round(waited)))
            self._next_note = now + min(waited, _MOST_NOTE_SECONDS)


@dataclass(eq=False)
class _Ticket:
    """A chunk of tasks that has been sent, and how it has fared."""

    work: bytes
    future: Future[Any] = field(init=False)
    lost_workers: int = 0  # as far as Dask has told, which it does only when it gives up
    crashes: int = 0


class _ClusterPool:
    """A lost worker says nothing about its task, since queues preempt jobs. So a task that Dask gives up on is sent
    again, to run apart from its worker: only a crash that the worker outlives is the task's own doing.
    """

    def __init__(self, client: Any, executor: Any, roster: Roster) -> None:
        self._client = client
        self._executor = executor
        self._remote = _remote_functions()
        self._release = self._remote.release()
        self._running = set[_Ticket]()
        self.threads = _ThreadCount(client)
        for address, found in client.run(self._remote.release, on_error="ignore").items():
            self._check(found, f"the worker {address}")
        self._packed_payload = pack_payload(roster)
        self._send_payload()

    def _send_payload(self) -> None:
        """As a task's result, it is copied once to each worker that needs it, and made again if they are all lost."""
        with warnings.catch_warnings(action="ignore"):  # Dask warns of any task of over 10 MB.
            self._payload = self._client.submit(
                self._remote.open_payload, self._release, self._packed_payload, pure=False
            )

    def submit(self, function: Callable[[Any, Roster], Any], tasks: list[Any]) -> _Ticket:
        with own_code_by_value():
            ticket = _Ticket(packed((function, tasks)))
        self._send(ticket)
        return ticket

    def _send(self, ticket: _Ticket) -> None:
        apart = ticket.lost_workers > 0
        with warnings.catch_warnings(action="ignore"):  # A task may bring a stopped run, of over 10 MB.
            ticket.future = self._executor.submit(self._remote.run, self._release, self._payload, ticket.work, apart)
        self._running.add(ticket)

    def ready(self, tickets: Collection[_Ticket]) -> set[_Ticket]:
        if self._running.issuperset(tickets):
            wait([ticket.future for ticket in tickets], _LOOK_SECONDS, FIRST_COMPLETED)
        self.threads.count()
        for ticket in [ticket for ticket in self._running if ticket.future.done()]:
            self._running.remove(ticket)
            self._send_again_if_lost(ticket)
        return set(tickets) - self._running

    def _send_again_if_lost(self, ticket: _Ticket) -> None:
        error = ticket.future.exception()
        if isinstance(error, importlib.import_module("distributed").KilledWorker):
            ticket.lost_workers += error.allowed_failures + 1
            _log.warning("A task's worker has been lost %d times. Trying it again.", ticket.lost_workers)
            if self._payload.status == "error":  # Dask gives up on that task in the same way.
                self._send_payload()
            self._send(ticket)
        elif error is None and isinstance(ticket.future.result(), int):
            ticket.crashes += 1
            if ticket.crashes < _MOST_CRASHES:
                self._send(ticket)

    def result(self, ticket: _Ticket) -> Chunk:
        while ticket in self._running:
            self.ready([ticket])
        answer = ticket.future.result()
        if isinstance(answer, int):
            raise PlayerError(
                f"a task ended its process {ticket.crashes} times (exit status {answer}) while the worker lived on: "
                "a player crashed it, or memory ran out"
            )
        if isinstance(answer, str):
            self._check(answer, "a worker")
        chunk: Chunk | Exception = pickle.loads(answer)
        if isinstance(chunk, Exception):
            raise chunk
        return chunk

    def _check(self, found: str, who: str) -> None:
        if found != self._release:
            raise PlygroundError(f"{who} has {found}, and this is {self._release}: install the same on every machine")


@contextlib.contextmanager
def cluster_pool(cluster: Any, roster: Roster) -> Iterator[Pool]:
    if roster.has_human:
        raise PlygroundError("a human cannot play on a cluster")
    with _connected(cluster) as client:
        distributed = importlib.import_module("distributed")
        executor = client.get_executor(pure=False)
        try:
            pool = _ClusterPool(client, executor, roster)
            yield Pool(pool.submit, pool.ready, pool.result, pool.threads.count, 0.5, pool.threads.has_any)
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise PlygroundError(
                f"the cluster's scheduler was lost, or cancelled the work ({one_line(error)})"
            ) from None
        except ImportError as error:
            raise PlygroundError(f"a worker lacks a module that the work needs: {error}") from None
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError):
                    executor.shutdown(wait=False)
