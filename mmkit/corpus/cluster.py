"""Hands the pieces of a corpus to a Dask cluster, which does all the scheduling; see docs/cluster.md."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from mmkit import __version__
from mmkit.errors import InputError, explained, needs

CONNECT_SECONDS = 5
_CLIENT: ContextVar[Any] = ContextVar("dask_client", default=None)

_Stamp = tuple[str, int, int]  # a file's path, its size, and the second of its last change
_Fault = tuple[str, str]  # the key of an error, and the path or version that it names


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Inside this block, every pass over pieces runs on the cluster at this address. None changes nothing."""
    if scheduler is None:
        yield
        return
    if not scheduler.strip():
        raise InputError("cluster.unreachable", address=scheduler)
    with needs("distributed"):
        from distributed import Client
    try:
        client = Client(scheduler.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("cluster.unreachable", address=scheduler) from error
    token = _CLIENT.set(client)
    try:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError("cluster.no_workers", address=scheduler) from error
        _check_workers(client, [])
        yield
    finally:
        _CLIENT.reset(token)
        # Closing a client that has lost its scheduler logs a traceback, which would bury the error's sentence.
        logger = logging.getLogger("distributed.client")
        was_disabled, logger.disabled = logger.disabled, True
        client.close()
        logger.disabled = was_disabled


def current_client() -> Any:
    return _CLIENT.get()


class ClusterWorkers:
    """Dask runs a piece again if its worker dies. One that kills several workers is handed back."""

    def __init__(self, client: Any, job: bytes, files: Sequence[Path]) -> None:
        self._client, self._task = client, _remote_functions()[1]
        with _connected():
            _check_workers(client, _stamps(files))
            self.count = max(sum(client.nthreads().values()), 1)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                # Dask advises to scatter so large a value, but scattered data is lost with its worker.
                self._job = client.submit(bytes, job, pure=False)

    @staticmethod
    def max_piece_bytes() -> int:
        return 2**30

    def takes(self, number: int) -> bool:
        return True

    def submit(self, request: bytes, files: Sequence[Path]) -> Any:
        with _connected():
            return self._client.submit(self._task, self._job, request, _stamps(files), pure=False)

    def result(self, future: Any) -> bytes:
        from distributed import KilledWorker

        try:
            with _connected():
                answer = future.result()
        except KilledWorker:
            return b""
        except InputError:
            raise
        except Exception as error:  # such as a library that is missing on the worker
            raise InputError("cluster.failed", cause=f"{type(error).__name__}: {error}"[:300]) from error
        if isinstance(answer, bytes):
            return answer
        raise InputError(answer[0], worker="", found=answer[1], version=__version__)

    def close(self) -> None:
        """Dask cancels the tasks whose futures are gone."""
        self._job.release()


@contextmanager
def _connected() -> Iterator[None]:
    from distributed.client import ClosedClientError

    try:
        yield
    except (OSError, CancelledError, ClosedClientError) as error:
        raise InputError("cluster.lost") from error


def _stamps(files: Sequence[Path]) -> list[_Stamp]:
    with explained():
        return [(str(file), (status := file.stat()).st_size, int(status.st_mtime)) for file in files]


def _check_workers(client: Any, stamps: list[_Stamp]) -> None:
    """A worker that dies meanwhile is passed over. One that joins later is checked with each piece."""
    with _connected():
        faults = client.run(_remote_functions()[0], stamps, on_error="ignore")
    for worker, fault in faults.items():
        if fault:
            raise InputError(fault[0], worker=f" ({worker})", found=fault[1], version=__version__)


def _remote_functions() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Inner functions travel with their code, so these also run on a worker with another mmkit, or with none."""
    version = __version__

    def find_fault(stamps: list[_Stamp]) -> _Fault | None:
        try:
            if (found := import_module("mmkit").__version__) != version:
                return "cluster.other_version", found
        except ImportError:
            return "cluster.not_installed", ""
        for path, size_bytes, second in stamps:
            if not os.access(path, os.R_OK):
                return "cluster.unseen_file", path
            if ((status := Path(path).stat()).st_size, int(status.st_mtime)) != (size_bytes, second):
                return "cluster.other_file", path
        return None

    def mmkit_piece(job: bytes, request: bytes, stamps: list[_Stamp]) -> _Fault | bytes:
        return find_fault(stamps) or import_module("mmkit.corpus.mapping").answer_request(job, request)

    return find_fault, mmkit_piece
