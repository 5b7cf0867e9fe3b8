import csv
import io
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import (
    check_name,
    check_room,
    guest_workspace,
    mark_seen,
    remove_idle_guests,
    safe_name,
)


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a/b", "a\\b", "C:x", "NUL", "com1.txt", "a.", "<b>", "가" * 65]
)
def test_names_that_some_system_cannot_hold_are_refused(name):
    with pytest.raises(InputError, match="cannot be a name"):
        check_name(name)


@given(st.text(max_size=200))
def test_any_text_has_a_safe_name(text):
    assert check_name(safe_name(text))


def test_a_safe_name_keeps_hangul_and_the_ending():
    assert safe_name("../뉴스 <1>.jsonl.gz") == "_뉴스 _1_.jsonl.gz"


def test_no_cell_or_heading_becomes_a_formula():
    content = csv_bytes([{"=h": "=1+1", "b": "@x", "c": -1.5, "d": "-글", "e": "+1", "f": "줄\r바꿈"}])
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))) == [
        ["'=h", "b", "c", "d", "e", "f"],
        ["'=1+1", "'@x", "-1.5", "'-글", "'+1", "줄\r바꿈"],
    ]


def test_a_guests_cache_goes_before_their_storage_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_STORAGE_BYTES", 100_000)
    guest = guest_workspace(workspace.root, "one")
    guest.cache.mkdir(parents=True)
    (guest.cache / "counts").write_bytes(bytes(90_000))
    check_room(guest, 50_000)
    assert not guest.cache.exists()
    with pytest.raises(InputError, match="limited to"):
        check_room(guest, 100_001)
    check_room(workspace, 10**12)


def test_idle_guests_are_removed_and_their_number_is_bounded(workspace, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GUESTS", 2)
    gone, back, third = (guest_workspace(workspace.root, name) for name in "abc")
    for guest in (gone, back):
        check_room(guest)
        os.utime(guest.root, (0, time.time() - limits.GUEST_IDLE_SECONDS - 1))
    with pytest.raises(InputError, match="2 visitors"):
        check_room(third)
    mark_seen(back)
    remove_idle_guests(workspace.root)
    assert (gone.root.exists(), back.root.exists()) == (False, True)
