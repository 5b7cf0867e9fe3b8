"""Decides for each request whether it comes from the owner or a guest, and tracks guests' pages and uploads."""

import ipaddress
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mmkit import limits

_SESSION_KEPT_SECONDS = 120  # how long Streamlit keeps a closed page's uploads, in case it connects again
HEADER = "x-mmkit-visitor"  # set here and nowhere else; the pages read it
OWNER = "owner"
SECRET = secrets.token_urlsafe(18)
_VISITOR_COOKIE, _PRESENTER_COOKIE = "mmkit_visitor", "mmkit_presenter"
_COOKIE_SECONDS = 30 * 24 * 3600
_FORM_OVERHEAD_BYTES = 2**16
_FORWARDING = re.compile(r"forwarded|via|x-forwarded-.*|x-original-.*|.*-(real|client|connecting)-ip")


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


PRESENCE = Presence()


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _is_secret(text: str) -> bool:
    return secrets.compare_digest(text.encode(), SECRET.encode())


def _is_local(connection: HTTPConnection) -> bool:
    """Whether a browser on this machine asks directly. A proxy on this machine shows only in the headers."""
    sockets = [connection.scope.get(end) or (None,) for end in ("server", "client")]
    origin, host = connection.headers.get("origin"), connection.headers.get("host")
    # A browser names the origin whenever it connects a page or uploads, so there a missing one was removed on the way.
    may_lack_origin = connection.scope.get("method") in ("GET", "HEAD")
    return (
        all(is_loopback(name) for name in (sockets[0][0], sockets[1][0], connection.url.hostname))
        and not any(map(_FORWARDING.fullmatch, connection.headers))
        and (origin in (f"http://{host}", f"https://{host}") or (origin is None and may_lack_origin))
    )


def _is_from_page_elsewhere(connection: HTTPConnection) -> bool:
    """Whether one of the app's own pages asks, and its address is not the one that the request came to."""
    referer, host = connection.headers.get("referer"), connection.headers.get("host")
    is_own_request = "/_stcore/" in connection.scope["path"]
    return is_own_request and referer is not None and referer.split("/")[2:3] != [host]


class IdentifyVisitor:
    def __init__(self, app: ASGIApp, is_shared: Callable[[], bool], on_guest: Callable[[], None]) -> None:
        self.app, self.is_shared, self.on_guest = app, is_shared, on_guest
        # A proxy may forge the origin of a page's connection, but the page's earlier requests give it away.
        self.behind_proxy: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        if scope["type"] == "http" and _is_secret(connection.query_params.get("presenter", "")):
            # The secret leaves the address bar at once, since that may be on the projector.
            reply = RedirectResponse("./")
            reply.set_cookie(_PRESENTER_COOKIE, SECRET, _COOKIE_SECONDS, httponly=True)
            return await reply(scope, receive, send)

        # Everyone gets the cookie: behind a proxy, a guest may be recognised only when their page connects.
        visitor = connection.cookies.get(_VISITOR_COOKIE, "")
        if not re.fullmatch(r"[0-9a-f]{32}", visitor):
            visitor = secrets.token_hex(16)
            send = _with_cookie(send, visitor)
        is_presenter = _is_secret(connection.cookies.get(_PRESENTER_COOKIE, ""))
        seems_owner = _is_local(connection) and not self.is_shared()
        if seems_owner and _is_from_page_elsewhere(connection):
            self.behind_proxy.add(visitor)
        if is_presenter or (seems_owner and visitor not in self.behind_proxy):
            MutableHeaders(scope=scope)[HEADER] = OWNER
            return await self.app(scope, receive, send)
        MutableHeaders(scope=scope)[HEADER] = visitor
        self.on_guest()
        return await self._serve_guest(visitor, connection, receive, send)

    async def _serve_guest(
        self, visitor: str, connection: HTTPConnection, receive: Receive, send: Send
    ) -> None:
        scope = connection.scope
        if scope["type"] == "websocket":
            page = PRESENCE.open(visitor)
            try:
                return await self.app(scope, receive, send)
            finally:
                PRESENCE.close(page)
        if scope["method"] == "DELETE":  # the guest took a file out of an upload field
            PRESENCE.release(visitor, scope["path"])
        elif scope["method"] == "PUT" and not _may_upload(visitor, connection):
            return await PlainTextResponse("Your uploads are too large.", 413)(scope, receive, send)
        return await self.app(scope, receive, send)


def _may_upload(visitor: str, connection: HTTPConnection) -> bool:
    length = connection.headers.get("content-length", "")
    return (
        length.isdecimal()
        and int(length) <= limits.GUEST_UPLOAD_BYTES + _FORM_OVERHEAD_BYTES
        and PRESENCE.hold(visitor, connection.scope["path"], int(length))
    )


def _with_cookie(send: Send, visitor: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            cookie = f"{_VISITOR_COOKIE}={visitor}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
            MutableHeaders(scope=message).append("set-cookie", cookie)
        await send(message)

    return sending
