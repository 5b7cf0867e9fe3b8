import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.store.workspace import guest_workspace
from mmkit.tokenizer.bytelevel import bytes_tokenizer, lab_tokenizer
from mmkit.tokenizer.formats.files import folder_files, save_tokenizer
from mmkit.tokenizer.load import OURS_FOLDER, is_minimind, known_tokenizers, last_trained, load_tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.training.train import train

ONE_MERGE = lab_tokenizer("one", [(b"a", b"b")])


@given(st.text())
def test_the_stand_in_is_one_token_a_byte_and_loses_nothing(text):
    ids = bytes_tokenizer().encode(text)
    assert (len(ids), bytes_tokenizer().decode(ids)) == (len(text.encode()), text)


def test_the_shipped_vocabulary_is_what_training_gives():
    shipped = {path.name: path.read_bytes() for path in OURS_FOLDER.iterdir()}
    trained = train(1024)
    assert shipped == folder_files(trained), "run `make example`"
    assert load_tokenizer("sample-1024").trained_on.to_bytes() == trained.trained_on.to_bytes()


def test_the_sample_is_large_and_reaches_its_mark_on_news(shared_data):
    news = Corpus(val=shared_data / "MicrosoftTranslator/NTREX/NTREX-128/newstest2019-ref.kor.txt")
    texts = list(news.texts("val"))
    assert sum(map(len, texts)) / load_tokenizer("sample-1024").count_tokens(texts) >= 1.05
    assert Corpus().size_bytes("train") >= 120_000


def test_minimind_by_name_file_or_folder_has_its_roles(pinned_data):
    folder = pinned_data / "jingyaogong/minimind/model"
    for ref in ("minimind", folder, str(folder / "tokenizer.json")):
        tokenizer = load_tokenizer(ref)
        assert is_minimind(tokenizer)
        assert [tokenizer.role_id(role) for role in ("bos", "eos", "pad")] == [1, 2, 0]


@pytest.mark.parametrize("out", ["alone.json", "폴더"])
def test_a_saved_tokenizer_remembers_its_training_text(tmp_path, out):
    trained = train(300)
    loaded = load_tokenizer(save_tokenizer(trained, tmp_path / out))
    assert (loaded.source, loaded.info["recipe"]) == (trained.source, "minimind")
    assert loaded.trained_on.share_of(trained.trained_on) == 1
    hashes = trained.trained_on.to_bytes()[-64:]
    assert not any(hashes in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "content",
    [b"", b"{}", b"[1]", b"\xff\xfe\x00", ONE_MERGE.source.encode()[:900], b"[" * 10**5],
    ids=range(6),
)
def test_a_damaged_file_is_one_clear_message(tmp_path, mm, content):
    (tmp_path / "tokenizer.json").write_bytes(content)
    ran = mm("split", tmp_path, "안녕")
    assert (ran.status, ran.out, ran.err.count("Error:")) == (2, "", 1)
    assert "not a whole tokenizer.json" in ran.err


def test_a_folder_from_a_later_release_is_refused_not_misread(tmp_path):
    save_tokenizer(ONE_MERGE, tmp_path)
    (tmp_path / "mmkit.json").write_text(json.dumps({"format_version": 2}), encoding="utf-8")
    with pytest.raises(InputError, match="newer release"):
        load_tokenizer(tmp_path)


def test_saving_under_a_taken_name_never_replaces_another_tokenizer(workspace):
    names = [
        save_named(tokenizer, "내 것", workspace) for tokenizer in (ONE_MERGE, ONE_MERGE, bytes_tokenizer())
    ]
    assert names == ["내 것", "내 것", "내 것-2"]
    assert save_named(ONE_MERGE, "MiniMind", workspace) == "MiniMind-2"
    assert load_tokenizer("내 것").vocab_size == 260
    assert last_trained(workspace) is None  # these were brought in


def test_a_guest_loads_no_path_and_nothing_of_another_guest(workspace, tmp_path):
    one, other = (guest_workspace(workspace.root, name) for name in "ab")
    save_named(ONE_MERGE, "private", other)
    assert known_tokenizers(one) == ["minimind", "sample-1024", "bytes"]
    for ref in ("private", str(other.tokenizers / "private"), save_tokenizer(ONE_MERGE, tmp_path)):
        with pytest.raises(InputError):
            load_tokenizer(ref, workspace=one)


def test_a_hub_tokenizer_is_fetched_once_and_then_works_offline(shared_data, mm, monkeypatch, tmp_path):
    monkeypatch.setenv("MMKIT_DATA", str(shared_data))
    monkeypatch.delenv("MMKIT_OFFLINE")
    assert mm("fetch", "--tokenizer", "openai-community/gpt2", "--to", tmp_path).status == 0
    monkeypatch.setenv("MMKIT_OFFLINE", "1")
    monkeypatch.setenv("MMKIT_DATA", str(tmp_path))
    monkeypatch.setenv("MMKIT_CACHE", str(tmp_path / "empty"))
    assert load_tokenizer("openai-community/gpt2").encode("Hello") == [15496]


def test_a_tilde_of_no_user_is_an_ordinary_unknown_path():
    with pytest.raises(InputError, match="No tokenizer"):
        load_tokenizer("~Downloads/tok")
