"""Decides for each request whether it comes from the app's owner or from a guest, and from which one."""

import ipaddress
import re
import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mmkit import limits

HEADER = "x-mmkit-visitor"  # set here and nowhere else; the pages read it
OWNER = "owner"
SECRET = secrets.token_urlsafe(18)
_VISITOR_COOKIE, _PRESENTER_COOKIE = "mmkit_visitor", "mmkit_presenter"
_COOKIE_SECONDS = 30 * 24 * 3600
_FORM_OVERHEAD_BYTES = 2**16


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _is_secret(text: str) -> bool:
    return secrets.compare_digest(text.encode(), SECRET.encode())


def _is_local(connection: HTTPConnection) -> bool:
    # The sockets tell the truth however the server was started; the Host header exposes a proxy or a tunnel.
    sockets = [connection.scope.get(end) or (None,) for end in ("server", "client")]
    return all(is_loopback(host) for host in (sockets[0][0], sockets[1][0], connection.url.hostname))


class IdentifyVisitor:
    def __init__(self, app: ASGIApp, is_shared: Callable[[], bool], on_guest: Callable[[], None]) -> None:
        self.app, self.is_shared, self.on_guest = app, is_shared, on_guest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        if scope["type"] == "http" and _is_secret(connection.query_params.get("presenter", "")):
            # The secret leaves the address bar at once, since that may be on the projector.
            reply = RedirectResponse("./")
            reply.set_cookie(_PRESENTER_COOKIE, SECRET, _COOKIE_SECONDS, httponly=True)
            return await reply(scope, receive, send)

        visitor = connection.cookies.get(_VISITOR_COOKIE, "")
        if _is_secret(connection.cookies.get(_PRESENTER_COOKIE, "")) or (
            _is_local(connection) and not self.is_shared()
        ):
            visitor = OWNER
        else:
            self.on_guest()
            length = connection.headers.get("content-length", "")
            if length.isdigit() and int(length) > limits.GUEST_UPLOAD_BYTES + _FORM_OVERHEAD_BYTES:
                return await PlainTextResponse("The upload is too large.", 413)(scope, receive, send)
            if not re.fullmatch(r"[0-9a-f]{32}", visitor):
                visitor = secrets.token_hex(16)
                send = _with_cookie(send, visitor)
        MutableHeaders(scope=scope)[HEADER] = visitor
        return await self.app(scope, receive, send)


def _with_cookie(send: Send, visitor: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            cookie = f"{_VISITOR_COOKIE}={visitor}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
            MutableHeaders(scope=message).append("set-cookie", cookie)
        await send(message)

    return sending
