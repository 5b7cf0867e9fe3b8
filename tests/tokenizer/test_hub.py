"""The Hub's answers, played by a server on loopback."""

import hashlib
import json
from urllib.parse import unquote

import pytest

from mmkit.errors import InputError
from mmkit.tokenizer import hub
from mmkit.tokenizer.formats.published_ranks import DOWNLOADS
from mmkit.tokenizer.load import known_tokenizers, load_tokenizer, well_known
from tests.mirror import mirror
from tests.store.damage import DAMAGES
from tests.tokenizer.formats.test_table import EXPECTED, files_of
from tests.tokenizer.oracles import CASES, write

ROLES = files_of(CASES / "roles-in-map")


class FakeHub:
    def __init__(self):
        self.revisions, self.errors = {"main": ROLES}, {}

    def answer(self, path):
        if path.startswith("/api/models/"):
            tree = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in self.revisions["main"]]
            return 200, json.dumps(tree).encode(), {}
        revision, name = map(unquote, path.split("/")[-2:])
        if name in self.errors:
            return self.errors[name][0], b"", self.errors[name][1]
        if revision not in self.revisions:
            return 404, b"", {"X-Error-Code": "RevisionNotFound"}
        commit = {"X-Repo-Commit": hashlib.sha1(revision.encode()).hexdigest()}
        if (content := self.revisions[revision].get(name)) is None:
            return 404, b"", {"X-Error-Code": "EntryNotFound", **commit}
        return 200, content, {"ETag": hashlib.sha1(content).hexdigest(), **commit}


@pytest.fixture
def server(monkeypatch, tmp_path):
    fake = FakeHub()
    with mirror(fake.answer) as (url, fake.asked):
        monkeypatch.delenv("MMKIT_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        # For its telemetry the client would keep an answer of this server in the user's own cache.
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr("time.sleep", lambda _: None)  # the client waits between its retries
        yield fake


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["path"])
def test_every_format_is_fetched_once_and_no_code_with_it(server, workspace, case):
    server.revisions["main"] = files_of(CASES / case["path"]) | {"tokenization.py": b"raise SystemExit"}
    assert load_tokenizer("some/model").encode(case["text"]) == case["ids"]
    assert not any(".py" in path for path in server.asked)
    server.asked.clear()
    assert load_tokenizer("some/model").encode(case["text"]) == case["ids"]
    assert (server.asked, known_tokenizers(workspace)[-1]) == ([], "some/model")


def test_of_a_gguf_model_only_the_metadata_is_kept(server):
    content = (CASES / "ko.gguf").read_bytes()
    server.revisions["main"] = dict.fromkeys(("x-Q4.gguf", "x-Q8.gguf"), content + bytes(50_000))
    assert (hub.hub_folder("some/model") / "x-Q4.gguf").stat().st_size <= len(content)


def test_the_url_of_a_models_page_names_it(server):
    assert load_tokenizer("https://huggingface.co/some/model/tree/main").name == "some/model"
    assert hub.id_in_url("https://hf.co/some/model/tree/refs%2Fpr%2F1") == "some/model@refs/pr/1"
    with pytest.raises(InputError, match="No tokenizer"):
        load_tokenizer("https://huggingface.co/datasets/some/text")


def test_a_revision_is_its_own_tokenizer(server, workspace):
    server.revisions["refs/pr/1"] = files_of(CASES / "bert")
    assert [load_tokenizer(ref).role("pad") for ref in ("some/model", "some/model@refs/pr/1")] == [
        "<pad>",
        "[PAD]",
    ]
    assert known_tokenizers(workspace)[-2:] == ["some/model", "some/model@refs/pr/1"]
    with pytest.raises(InputError, match="no revision “v9”"):
        load_tokenizer("some/model@v9")


@pytest.mark.parametrize("file", ["tokenizer.json", "special_tokens_map.json"])
@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (503, {}, "HTTP 503"),
        (429, {}, "Wait a few minutes"),
        (403, {}, "permission"),
        (403, {"X-Error-Code": "GatedRepo"}, "is gated"),
        (401, {"X-Error-Code": "GatedRepo"}, "is gated"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "Sign in again"),
        (403, {"X-Error-Message": "Access to this resource is disabled."}, "disabled"),
        (404, {"X-Error-Code": "RepoNotFound"}, "spelling"),
    ],
)
def test_a_refusal_has_its_own_remedy_and_nothing_is_cached(server, mm, file, status, headers, words):
    server.errors[file] = status, headers
    ran = mm("split", "some/model", "안녕")
    assert (ran.status, len(ran.err.splitlines()), hub.fetched_hub_ids()) == (2, 1, [])
    assert words in ran.err
    server.errors.clear()
    assert load_tokenizer("some/model").role("bos") == "<s>"


def test_a_mirrors_bare_404_is_a_missing_file(server):
    server.errors["chat_template.jinja"] = 404, {}
    assert load_tokenizer("some/model").role("bos") == "<s>"


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_copy_is_fetched_again(server, damage):
    server.revisions["main"] = ROLES | {"config.json": b'{"hidden_size": 64}'}
    damage(hub.hub_model_config("some/model"))
    assert json.loads(hub.hub_model_config("some/model").read_bytes()) == {"hidden_size": 64}
    for name in ("tokenizer.json", "special_tokens_map.json"):
        damage(hub.hub_folder("some/model") / name)
        assert hub.fetched_hub_ids() == []
        assert load_tokenizer("some/model").role("bos") == "<s>"
        assert (hub.hub_folder("some/model") / name).read_bytes() == ROLES[name]


def test_a_folder_that_the_first_release_fetched_still_opens(monkeypatch, tmp_path):
    write(tmp_path / "huggingface.co/some--model", ROLES)
    monkeypatch.setenv("MMKIT_DATA", str(tmp_path))
    assert (load_tokenizer("some/model").role("bos"), hub.fetched_hub_ids()) == ("<s>", ["some/model"])


def test_a_models_config_is_fetched_without_a_tokenizer(server, monkeypatch):
    server.revisions["main"] = {"config.json": b"{}"}
    with pytest.raises(InputError, match="no tokenizer file"):
        load_tokenizer("some/model")
    with pytest.raises(InputError, match="not on this server"):
        hub.hub_model_config("some/model", download=False)
    path = hub.hub_model_config("some/model")
    monkeypatch.setenv("MMKIT_OFFLINE", "1")
    assert (hub.hub_model_config("some/model"), path.read_bytes(), hub.fetched_hub_ids()) == (path, b"{}", [])


def test_every_well_known_tokenizer_has_a_name_that_can_be_loaded():
    refs = [entry.ref for entry in well_known()]
    assert [ref for ref in refs if not hub.is_hub_id(ref)] == []
    assert {ref for ref in refs if "/" not in ref} == set(DOWNLOADS)
