"""What Python accepts from a text box, whatever the browser sends."""

import pytest

from mmkit.store.workspace import Workspace
from mmkit.ui import url
from mmkit.ui.token_view import view


@pytest.fixture
def type_in(monkeypatch, workspace, tmp_path):
    """Draws a guest's box that reports this text. Returns what Python takes, and what the box was told."""
    guest = Workspace(tmp_path / "guest", workspace.root)
    monkeypatch.setattr("streamlit.session_state", {"workspace": guest})
    monkeypatch.setattr("mmkit.ui.session.language", lambda: "en")

    def report(text):
        told = {}

        def box(data, **_):
            told.update(data)
            return {"typed": {"text": text, "revision": 0, "viewLoaded": True}}

        monkeypatch.setattr(view, "_box", box)
        return view.text_box("box", "usual", label="Text", url_param="text"), told

    report.cap = guest.rights.typed_chars
    return report


def test_a_guests_text_stops_at_their_cap(type_in):
    text, told = type_in("가" * (type_in.cap + 1))
    assert len(text) == len(url.get("text", "")) == told["maxChars"] == type_in.cap


def test_a_keystroke_from_before_a_new_text_does_not_undo_it(type_in):
    assert type_in("typed")[0] == "typed"
    view.set_text("box", "example")
    assert (type_in("typed")[0], url.get("text", "")) == ("example", "example")
