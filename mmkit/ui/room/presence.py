"""Which guests have a page open, and how much their pages' uploads hold of the server's memory."""

import time
from dataclasses import dataclass, field

from mmkit import limits

_SESSION_KEPT_SECONDS = 120  # how long Streamlit keeps a closed page's uploads, in case it connects again


@dataclass(eq=False)
class OpenPage:
    closed_at: float | None = None

    def was_open_within(self, seconds: float) -> bool:
        return self.closed_at is None or time.monotonic() - self.closed_at < seconds


@dataclass
class _Upload:
    size_bytes: int
    pages: list[
        OpenPage
    ]  # a request does not name its page, so the upload counts until all of these have closed


@dataclass
class _Guest:
    pages: list[OpenPage] = field(default_factory=list)
    uploads: dict[str, _Upload] = field(default_factory=dict)  # by the path of the request


class Presence:
    """Only the server's event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self._guests: dict[str, _Guest] = {}

    def open(self, visitor: str) -> OpenPage:
        self._guests.setdefault(visitor, _Guest()).pages.append(page := OpenPage())
        return page

    def close(self, page: OpenPage) -> None:
        page.closed_at = time.monotonic()

    def present(self) -> list[str]:
        """The guests who have a page open, or had one a moment ago."""
        self._forget_closed()
        return [
            visitor
            for visitor, guest in self._guests.items()
            if any(page.was_open_within(limits.GUEST_ABSENT_SECONDS) for page in guest.pages)
        ]

    def hold(self, visitor: str, path: str, size_bytes: int) -> bool:
        """Count an upload, unless that would pass the guest's limit or the room's."""
        self._forget_closed()
        guest = self._guests.get(visitor, _Guest())
        pages = [page for page in guest.pages if page.closed_at is None]
        if (
            not pages
            or _held_bytes(guest) + size_bytes > limits.GUEST_PENDING_UPLOAD_BYTES
            or sum(map(_held_bytes, self._guests.values())) + size_bytes > limits.ROOM_PENDING_UPLOAD_BYTES
        ):
            return False
        guest.uploads[path] = _Upload(size_bytes, pages)
        return True

    def release(self, visitor: str, path: str) -> None:
        self._guests.get(visitor, _Guest()).uploads.pop(path, None)

    def _forget_closed(self) -> None:
        for guest in self._guests.values():
            guest.pages = [page for page in guest.pages if page.was_open_within(_SESSION_KEPT_SECONDS)]
            guest.uploads = {
                path: upload for path, upload in guest.uploads.items() if set(upload.pages) & set(guest.pages)
            }
        self._guests = {visitor: guest for visitor, guest in self._guests.items() if guest.pages}


def _held_bytes(guest: _Guest) -> int:
    return sum(upload.size_bytes for upload in guest.uploads.values())
