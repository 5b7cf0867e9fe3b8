"""Work on every core, for steps that spend their time outside the GIL."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from mmkit.corpus.workers import usable_cores

Item = TypeVar("Item")
Done = TypeVar("Done")

_MAX_THREADS = 8  # each holds one result, which the limit on memory must have room for


def on_all_cores(work: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
    """The results in order. Only a few are made ahead, so memory stays flat and a caller can stop early."""
    threads = min(usable_cores(), _MAX_THREADS, len(items))
    if threads < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending = deque[Future[Done]]()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
