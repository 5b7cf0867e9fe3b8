"""Who counts as the owner. The requests are built in memory; no socket is opened."""

import time
from contextlib import suppress

import pytest
from starlette.datastructures import Headers

from mmkit import limits
from mmkit.jobs.queue import Job, JobQueue
from mmkit.store.workspace import guest_workspace
from mmkit.ui.room import server, visitors
from mmkit.ui.room.panel import join_url

LOCAL, OTHER = "127.0.0.1", "192.0.2.7"


def knock(*, shared=False, server=LOCAL, client=LOCAL, query="", method="GET", path="/", **headers):
    """Who the app is told is there, if it is reached, and the reply's first message."""
    seen, replies = [None], []

    async def app(scope, receive, send):
        seen[0] = Headers(scope=scope).getlist(visitors.HEADER)
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def send(message):
        replies.append(message)

    headers = {"host": "localhost:8501"} | {name.replace("_", "-"): value for name, value in headers.items()}
    scope = {"type": "http", "method": method, "path": path, "server": (server, 8501), "client": (client, 1)}
    scope |= {"query_string": query.encode(), "headers": Headers(headers).raw}
    with suppress(
        StopIteration
    ):  # nothing here waits, and after a browser test this thread has a running loop
        visitors.IdentifyVisitor(app, lambda: shared, lambda: None)(scope, None, send).send(None)
    return seen[0], replies[0]


def cookie_of(reply):
    return Headers(raw=reply["headers"])["set-cookie"].partition(";")[0]


def test_the_owner_is_whoever_sits_at_the_machine():
    assert knock()[0] == knock(server="::1", client="::1", host="[::1]:8501")[0] == [visitors.OWNER]
    assert knock(origin="http://localhost:8501")[0] == [visitors.OWNER]


def test_a_guest_behind_a_silent_proxy_gets_their_cookie_with_the_page():
    cookie = cookie_of(knock()[1])
    assert knock(origin="https://lab.example", cookie=cookie)[0] == [cookie.partition("=")[2]]


@pytest.mark.parametrize(
    "how",
    [
        {"shared": True},
        {"server": OTHER},
        {"client": OTHER},
        {"host": "lab.example"},
        *(
            {header: OTHER}
            for header in ("forwarded", "x_forwarded_for", "x_real_ip", "cf_connecting_ip", "via")
        ),
        {"origin": "https://lab.example"},  # all that nginx's plain proxy_pass leaves of a visitor
        {"origin": "http://localhost:8080"},
        {"origin": "null"},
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


def test_uploads_are_capped_for_each_guest_and_for_the_room(monkeypatch):
    monkeypatch.setattr(visitors, "PRESENCE", room := visitors.Presence())
    size = limits.GUEST_PENDING_UPLOAD_BYTES // 2
    monkeypatch.setattr(limits, "ROOM_PENDING_UPLOAD_BYTES", 3 * size)
    one, other = "a" * 32, "b" * 32
    page, _ = room.open(one), room.open(other)

    def ask(visitor, path, method="PUT", length=size):
        cookie = f"mmkit_visitor={visitor}"
        return knock(shared=True, method=method, path=path, cookie=cookie, content_length=str(length))[1][
            "status"
        ]

    assert [ask(one, "/0", length=2 * limits.GUEST_UPLOAD_BYTES), ask(one, "/0", length="")] == [413, 413]
    assert [ask(one, "/1"), ask(one, "/2"), ask(one, "/3")] == [200, 200, 413]
    assert [ask(one, "/2", "DELETE"), ask(one, "/3")] == [200, 200]
    assert [ask(other, "/4"), ask(other, "/5")] == [200, 413]
    page.closed_at = time.monotonic() - 3600
    assert ask(other, "/5") == 200
    assert (
        knock(method="PUT", origin="http://localhost:8501", content_length=str(100 * size))[1]["status"]
        == 200
    )


def test_the_jobs_of_a_guest_who_has_left_are_stopped(workspace, monkeypatch):
    monkeypatch.setattr(server, "ASKED", queue := JobQueue(workers=-1))  # so that every job stays waiting
    room = visitors.Presence()
    pages = {visitor: room.open(visitor) for visitor in ("stays", "reloads", "leaves")}
    owners = [workspace, *(guest_workspace(workspace.root, visitor) for visitor in pages)]
    jobs = [queue.submit(owner, Job(print, {}, owner=owner)) for owner in owners]
    room.close(pages["reloads"])
    pages["leaves"].closed_at = time.monotonic() - limits.GUEST_ABSENT_SECONDS
    server.stop_jobs_of_absent(room.present())
    assert [job.state for job in jobs] == ["waiting", "waiting", "waiting", "failed"]
    assert "no page open" in str(jobs[-1].error)


@pytest.mark.parametrize("form", ["http://{}/?presenter={}", " {}/#{}", "http://me:{1}@{0}/"])
def test_the_join_url_never_holds_the_secret(form):
    assert join_url(form.format("lab.example:8501", visitors.SECRET)) == "http://lab.example:8501/"
