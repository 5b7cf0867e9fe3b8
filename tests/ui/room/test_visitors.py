"""Who counts as the owner. The requests are built in memory; no socket is opened."""

import asyncio

import pytest
from starlette.datastructures import Headers

from mmkit import limits
from mmkit.ui.room import visitors

LOCAL, OTHER = "127.0.0.1", "192.0.2.7"


def knock(*, shared=False, server=LOCAL, client=LOCAL, query="", **headers):
    """Who the app is told is there, if it is reached, and the reply's first message."""
    seen, replies = [None], []

    async def app(scope, receive, send):
        seen[0] = Headers(scope=scope).getlist(visitors.HEADER)
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def send(message):
        replies.append(message)

    headers = {"host": "localhost:8501"} | {name.replace("_", "-"): value for name, value in headers.items()}
    scope = {"type": "http", "path": "/", "server": (server, 8501), "client": (client, 1)}
    scope |= {"query_string": query.encode(), "headers": Headers(headers).raw}
    asyncio.run(visitors.IdentifyVisitor(app, lambda: shared, lambda: None)(scope, None, send))
    return seen[0], replies[0]


def cookie_of(reply):
    return Headers(raw=reply["headers"])["set-cookie"].partition(";")[0]


def test_the_owner_is_whoever_sits_at_the_machine():
    assert knock()[0] == knock(server="::1", client="::1", host="[::1]:8501")[0] == [visitors.OWNER]


@pytest.mark.parametrize(
    "how",
    [
        {"shared": True},
        {"server": OTHER},
        {"client": OTHER},
        {"host": "lab.example"},
        {"shared": True, "x_mmkit_visitor": visitors.OWNER},
        {"shared": True, "cookie": "mmkit_visitor=owner; mmkit_presenter=guess"},
        {"shared": True, "query": "presenter=%EC%95%88"},
    ],
)
def test_everyone_else_is_a_guest_who_keeps_their_identity(how):
    [visitor], reply = knock(**how)
    assert visitor != visitors.OWNER
    assert knock(shared=True, cookie=cookie_of(reply))[0] == [visitor]
    assert knock(**how)[0] != [visitor]


def test_the_secret_link_makes_a_presenter_and_leaves_the_address_bar():
    reached, reply = knock(shared=True, query=f"presenter={visitors.SECRET}")
    assert (reached, Headers(raw=reply["headers"])["location"]) == (None, "./")
    assert knock(shared=True, client=OTHER, cookie=cookie_of(reply))[0] == [visitors.OWNER]


def test_a_guests_oversized_upload_is_refused_unread():
    size = str(2 * limits.GUEST_UPLOAD_BYTES)
    assert knock(shared=True, content_length=size)[1]["status"] == 413
    assert knock(content_length=size)[1]["status"] == 200
