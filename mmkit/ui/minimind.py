"""Gets MiniMind's tokenizer in the background, so that no page hangs on a bad network."""

import threading
import time

from mmkit.errors import InputError
from mmkit.i18n import Message
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import MINIMIND

_PATIENCE_SECONDS = 3  # how long pages wait for the download before they open with "bytes" in its place


class Attempt:
    def __init__(self) -> None:
        self.ready = False
        self.error: Message | None = None
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._thread = threading.Thread(target=self._fetch, daemon=True)
        self._thread.start()

    def _fetch(self) -> None:
        try:
            load_tokenizer(MINIMIND)
            self.ready = True
        except InputError as error:
            self.error = error.message

    def wait(self) -> "Attempt":
        self._thread.join(max(self._deadline - time.monotonic(), 0))
        return self


_attempts: list[Attempt] = []


def attempt() -> Attempt:
    """The latest attempt; the first call starts one."""
    if not _attempts:
        retry()
    return _attempts[-1]


def retry() -> None:
    _attempts[:] = [Attempt()]
