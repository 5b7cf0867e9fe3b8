import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from mmkit.errors import InputError
from mmkit.ui.live import MAX_LIVE_CHARS, ROUTES, offer


@pytest.fixture
def state(monkeypatch):
    monkeypatch.setattr("streamlit.session_state", state := {})
    return state


@pytest.fixture
def client():
    return TestClient(Starlette(routes=ROUTES))


def test_the_newest_painter_answers_until_its_session_ends(state, client):
    url = offer("box", lambda text: b"old")
    assert offer("box", str.encode) == url
    assert client.post(f"/{url}", content="안녕").text == "안녕"
    assert client.post(f"/behind/a/proxy/{url}", content="안녕").text == "안녕"
    state.clear()
    assert client.post(f"/{url}", content="안녕").status_code == 404


def test_long_text_and_errors_are_left_to_the_fragment(state, client):
    def refuse(text):
        raise InputError("split.no_text")

    url = offer("box", str.encode)
    assert client.post(url, content="가" * MAX_LIVE_CHARS).status_code == 200
    assert client.post(url, content="가" * (MAX_LIVE_CHARS + 1)).status_code == 413
    assert client.post(offer("box", refuse), content="가").status_code == 422
