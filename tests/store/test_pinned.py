import hashlib

import pytest

from mmkit.errors import InputError
from mmkit.store import pinned, settings
from tests.browser.driver import free_port
from tests.mirror import mirror

BODY = "내려받을 글\n".encode() * 20_000
FILE = pinned.PinnedFile(
    "owner/repo", "c0ffee", "folder/text.txt", len(BODY), hashlib.sha256(BODY).hexdigest()
)


@pytest.fixture
def source(monkeypatch):
    monkeypatch.delenv("MMKIT_OFFLINE")
    return lambda address: monkeypatch.setenv("MMKIT_DATA", str(address))


def test_a_file_is_downloaded_once_with_progress_and_again_if_damaged(source):
    steps = []
    with mirror(lambda _: (200, BODY, {})) as (url, asked):
        source(url)
        [path] = pinned.fetch([FILE], progress=steps.append)
        assert pinned.fetch([FILE]) == [path]
        assert asked == ["/owner/repo/folder/text.txt"]
        path.write_bytes(BODY[::-1])
        assert pinned.fetch([FILE])[0].read_bytes() == BODY
    assert len(steps) > 1
    assert steps[-1].done == steps[-1].total == len(BODY)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((404, b"", {}), "HTTP 404"),
        ((200, BODY[::-1], {}), "checksum"),
        ((200, BODY + b"more", {}), "checksum"),
        ((200, BODY[:1000], {"Content-Length": len(BODY)}), "cut short"),
    ],
    ids=["absent", "altered", "longer", "cut"],
)
def test_a_bad_download_is_named_and_nothing_is_kept(source, answer, words):
    with mirror(lambda _: answer) as (url, _), pytest.raises(InputError, match=words):
        source(url)
        pinned.fetch([FILE])
    assert [path for path in settings.cache_dir().rglob("*") if path.is_file()] == []


def test_a_server_that_is_down(source):
    source(f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="cannot be reached"):
        pinned.fetch([FILE])


def test_offline_and_guests_ask_nothing(monkeypatch):
    with mirror(lambda _: (200, BODY, {})) as (url, asked):
        monkeypatch.setenv("MMKIT_DATA", url)
        with pytest.raises(InputError, match="MMKIT_OFFLINE"):
            pinned.fetch([FILE])
        monkeypatch.delenv("MMKIT_OFFLINE")
        with pytest.raises(InputError, match="mm fetch"):
            pinned.fetch([FILE], download=False)
    assert asked == []


def test_a_data_folder_is_the_only_source_and_is_checked(source, tmp_path):
    source(tmp_path)
    with pytest.raises(InputError, match="not in the MMKIT_DATA folder"):
        pinned.fetch([FILE])
    FILE.location.parent.mkdir(parents=True)
    FILE.location.write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        pinned.fetch([FILE])


def test_the_public_address_names_the_commit():
    assert FILE.url == "https://raw.githubusercontent.com/owner/repo/c0ffee/folder/text.txt"


def test_fetch_fills_a_folder_that_then_works_offline(shared_data, source, mm, tmp_path, monkeypatch):
    with mirror(lambda path: (200, (shared_data / path[1:]).read_bytes(), {})) as (url, _):
        source(url)
        assert mm("info", "--json").json["minimind_ready"] is False
        assert len(mm("fetch", "--to", tmp_path, "--json").json) == len(pinned.pinned_files()) == 14
    source(tmp_path)
    monkeypatch.setenv("MMKIT_OFFLINE", "1")
    assert mm("info", "--json").json["missing_files"] == []
    assert len(mm("split", "minimind", "안녕", "--json").json["ids"]) == 6
