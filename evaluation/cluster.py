"""A Dask cluster as a pool. Only bytes and small functions go through the scheduler, so it needs no Plyground."""

import asyncio
import contextlib
import importlib
import logging
import math
import pickle
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from ..core.errors import PlayerError, PlygroundError, import_extra, one_line, quote
from .parcel import own_code_by_value, pack_parcel
from .pools import Chunk, Pool, packed
from .roster import Roster

_CONNECT_SECONDS = 5
_LOOK_SECONDS = 5  # between counts of the workers, which may come and go


class _Remote(NamedTuple):
    release: Callable[[], str]
    open_parcel: Callable[[str, bytes], Any]
    run: Callable[[str, Any, bytes], bytes | str]


def _remote_functions() -> _Remote:
    """They are local functions so that they travel as code, and can run on a worker with any Plyground or none."""

    def release() -> str:
        import importlib

        try:
            digest = importlib.import_module("plyground.core.release").fingerprint()
        except ImportError:
            return "no Plyground that can serve a cluster"
        version = importlib.import_module("plyground").__version__
        return f"Plyground {version} ({digest}) on Python {sys.version_info.major}.{sys.version_info.minor}"

    def open_parcel(wanted: str, data: bytes) -> Any:
        import importlib

        return importlib.import_module("plyground.evaluation.parcel").Parcel(data) if release() == wanted else release()

    def run(wanted: str, parcel: Any, work: bytes) -> bytes | str:
        """A worker that joined late may have another release. It then answers with the name of that."""
        return release() if release() != wanted else parcel if isinstance(parcel, str) else bytes(parcel.run(work))

    return _Remote(release, open_parcel, run)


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

    async def identify() -> None:
        async with distributed.rpc(address) as scheduler:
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
        raise PlygroundError(f"no Dask scheduler answers at {cluster}: {one_line(error)}") from None
    with client:
        yield client


class _ClusterPool:
    def __init__(self, client: Any, executor: Any, roster: Roster) -> None:
        self._client, self._executor, self._remote = client, executor, _remote_functions()
        self._release, self._size, self._looked = self._remote.release(), 0, -math.inf
        for address, found in client.run(self._remote.release, on_error="ignore").items():
            self._check(found, f"the worker {address}")
        if not client.nthreads():
            logging.getLogger("plyground").warning("The cluster has no workers yet. Waiting for them.")
        # As a task's result, it is copied once to each worker that needs it, and made again if they are all lost.
        with warnings.catch_warnings(action="ignore"):  # Dask warns of any task of over 10 MB.
            self._parcel = client.submit(self._remote.open_parcel, self._release, pack_parcel(roster), pure=False)

    def submit(self, function: Callable[[Any, Roster], Any], tasks: list[Any]) -> Future[Any]:
        with own_code_by_value():
            work = packed((function, tasks))
        future: Future[Any] = self._executor.submit(self._remote.run, self._release, self._parcel, work)
        return future

    def result(self, future: Future[Any]) -> Chunk:
        answer = future.result()
        if isinstance(answer, str):
            self._check(answer, "a worker")
        chunk: Chunk = pickle.loads(answer)
        return chunk

    def size(self) -> int:
        if time.monotonic() > self._looked + _LOOK_SECONDS:
            self._size, self._looked = sum(self._client.nthreads().values()), time.monotonic()
        return max(1, self._size)

    def _check(self, found: str, who: str) -> None:
        if found != self._release:
            raise PlygroundError(f"{who} has {found}, and this is {self._release}: install the same on every machine")


@contextlib.contextmanager
def cluster_pool(cluster: Any, roster: Roster) -> Iterator[Pool]:
    if roster.has_human:
        raise PlygroundError("a human cannot play on a cluster")
    with _connected(cluster) as client:
        distributed, executor = importlib.import_module("distributed"), client.get_executor(pure=False)
        try:
            pool = _ClusterPool(client, executor, roster)
            yield Pool(pool.submit, pool.result, pool.size, 0.5)
        except distributed.KilledWorker:
            raise PlayerError(
                "one task killed several workers in turn: a player crashed them, or memory ran out"
            ) from None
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
