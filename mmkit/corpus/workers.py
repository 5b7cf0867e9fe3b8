"""Processes on this machine that read the pieces of a large corpus.

`multiprocessing` would run the user's script again in each of them, unless it had a `__main__` guard. These import
mmkit alone, and end when their input does, so none outlives the process that started it.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from mmkit.corpus import pieces

PARALLEL_FROM_BYTES = 80 * 2**20  # the caller has read less than this by the time a worker could answer
STARTING_PIECES = 3  # the caller reads so many while its workers start
_MAX_WORKERS = 12  # the one process that joins their results can serve about so many
_PIPE_BYTES = 2**20  # each read of an answer waits for the GIL, so there should be few


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def local_worker_count(files: int, size_bytes: int, max_workers: int) -> int:
    """How many processes read so many files of this size in all. It is 0 where the caller is as quick alone."""
    size_bytes += files * pieces.FILE_BYTES
    cores = usable_cores()
    count = min(
        cores if cores > 2 else cores - 1, _MAX_WORKERS, max_workers, size_bytes // (2 * pieces.PIECE_BYTES)
    )
    return count if size_bytes >= PARALLEL_FROM_BYTES else 0


class LocalWorkers:
    """The processes start with the first piece. The pieces of one that has died are handed back."""

    def __init__(self, count: int, job: bytes) -> None:
        self.count, self._job = count, job
        self._threads = ThreadPoolExecutor(count)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle = SimpleQueue[tuple[Any, bytes]]()  # each with what it must be told first

    @staticmethod
    def max_piece_bytes() -> int:
        return 2 * pieces.PIECE_BYTES

    def takes(self, number: int) -> bool:
        """Whether the piece with this number is for a worker. A single worker takes turns with the caller."""
        turn = number - STARTING_PIECES
        return turn >= 0 and (self.count > 1 or turn % 2 == 0)

    def submit(self, request: bytes, files: Sequence[Path]) -> Future[bytes]:
        while len(self._processes) < self.count:
            self._processes.append(self._start())
            self._idle.put((self._processes[-1], pickle.dumps(self._job)))
        return self._threads.submit(self._ask, request)

    def result(self, future: Future[bytes]) -> bytes:
        return future.result()

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError), process:  # this closes its pipes and waits for it
                pass

    def _start(self) -> subprocess.Popen[bytes]:
        search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
        settings = {
            "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
            "RAYON_NUM_THREADS": str(max(usable_cores() // max(self.count, 2), 1)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,  # Ctrl-C is for the caller, which then ends its workers
        )
        if sys.platform == "linux" and process.stdin and process.stdout:
            import fcntl

            for pipe in (process.stdin, process.stdout):
                with suppress(OSError):  # Linux refuses once all of a user's pipes hold 64 MiB
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return process

    def _ask(self, request: bytes) -> bytes:
        process, first = self._idle.get()
        try:
            process.stdin.write(first + pickle.dumps(request))
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return b""
        finally:
            self._idle.put((process, b""))


def _serve() -> None:
    from mmkit.corpus.mapping import answer_request

    gc.set_threshold(100_000)  # reading makes many objects and few cycles
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what a library prints must not get among the answers
        job = pickle.load(sys.stdin.buffer)
        while True:
            pickle.dump(answer_request(job, pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    _serve()
