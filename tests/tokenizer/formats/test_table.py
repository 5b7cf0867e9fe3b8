"""Every format, however it is named: by file, by folder or by upload, and again after saving."""

import json
import random

import pytest

from mmkit.errors import InputError
from mmkit.tokenizer.formats.files import read_uploads, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.spans import split
from tests.tokenizer.oracles import CASES, auto, auto_ids, real_texts, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
EACH_CASE = pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["path"])
WINDOW, BPE_IDS = EXPECTED[3]["text"], EXPECTED[3]["ids"]


def files_of(path):
    return {file.name: file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])}


@EACH_CASE
def test_a_case_has_its_librarys_ids_wherever_it_is_named(case, mm, tmp_path):
    path, text, ids = CASES / case["path"], case["text"], case["ids"]
    assert mm("split", path, text, "--json").json["ids"] == ids
    files = files_of(path)
    assert load_tokenizer(write(tmp_path / "model", files)).encode(text) == ids
    assert (
        load_tokenizer(
            write(tmp_path / "other", {n.upper(): c for n, c in files.items()} if path.is_file() else files)
        ).encode(text)
        == ids
    )
    renamed = [(name.replace(".", " (1).", 1), content) for name, content in files.items()]
    assert read_uploads(renamed).encode(text) == ids


@EACH_CASE
def test_a_case_is_the_same_after_saving_and_its_spans_cover_the_text(case, tmp_path):
    ours = load_tokenizer(CASES / case["path"])
    again = load_tokenizer(save_tokenizer(ours, tmp_path))
    assert again.encode_batch(real_texts()) == ours.encode_batch(real_texts())
    assert (again.roles, again.assumed) == (ours.roles, ours.assumed)
    assert auto_ids(auto(tmp_path), [case["text"]]) == [case["ids"]]
    for text in real_texts()[-40:]:
        spans = split(ours, text).spans
        assert "".join(span.text for span in spans) == text
        assert [id_ for span in spans for id_ in span.ids] == ours.encode(text)


@pytest.mark.parametrize("name", ["bert", "bpe", "ko.tiktoken"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_a_windows_editor_read_the_same(name, encoding, tmp_path):
    files = {n: c.decode().replace("\n", "\r\n").encode(encoding) for n, c in files_of(CASES / name).items()}
    assert load_tokenizer(write(tmp_path, files)).source == load_tokenizer(CASES / name).source


@pytest.mark.parametrize("name", ["ko.model", "ko.gguf", "ko.tiktoken", "bpe/vocab.json", "bpe/merges.txt"])
def test_a_damaged_file_loads_or_is_a_message_and_never_a_traceback(name, tmp_path):
    content, chance, refused = (CASES / name).read_bytes(), random.Random(0), 0
    for trial in range(30):
        at = chance.randrange(len(content)) if trial else 0
        damaged = content[:at] + (chance.randbytes(2) + content[at + 2 :] if trial % 2 else b"")
        folder = write(tmp_path / str(trial), files_of(CASES / "bpe") | {(CASES / name).name: damaged})
        try:
            split(load_tokenizer(folder / (CASES / name).name), WINDOW)
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"notes.md": "hello"}, "has no tokenizer.json"),
        ({"a.model": CASES / "ko.model", "b.gguf": CASES / "ko.gguf"}, "a.model, b.gguf"),
        ({"vocab.json": CASES / "bpe/vocab.json"}, "needs both"),
        (
            {"vocab.json": CASES / "bpe/vocab.json", "merges.txt": "#version: 0.2\n가 나"},
            "line 2 of merges.txt",
        ),
        ({"vocab.json": {"a": 0, "b</w>": 1, "ab</w>": 2}, "merges.txt": "a b</w>"}, "not a byte-level"),
        ({"vocab.txt": "그냥 글입니다.\n"}, r"no line \[UNK\]"),
        ({"vocab.txt": "[UNK]\n창문\n".encode("cp949")}, "Save it as UTF-8"),
        ({"vocab.txt": "[UNK]", "tokenizer_config.json": {"tokenizer_class": "KoBertTokenizer"}}, "KoBert"),
        ({"spm.model": CASES / "ko.model", "config.json": {"model_type": "xlm-roberta"}}, "xlm-roberta"),
        ({"tokenizer.model": "version https://git-lfs.github.com/spec/v1\n"}, "not a whole SentencePiece"),
        ({"x.tiktoken": "YQ== 0\nYg== one\n"}, "line 2"),
        ({"x.tiktoken": "YQ== 0\n"}, "lacks 255"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused_with_the_reason(files, words, tmp_path):
    with pytest.raises(InputError, match=words):
        load_tokenizer(write(tmp_path, files))


def test_a_pair_is_found_from_either_file_and_under_a_prefix(tmp_path):
    write(tmp_path, {f"ko-{name}": content for name, content in files_of(CASES / "bpe").items()})
    for ref in (tmp_path, *tmp_path.iterdir()):
        assert load_tokenizer(ref).encode(WINDOW) == BPE_IDS


def test_a_tiktoken_file_named_as_in_llama_3_is_told_by_its_content(tmp_path):
    assert (
        load_tokenizer(write(tmp_path, {"tokenizer.model": CASES / "ko.tiktoken"})).encode(WINDOW) == BPE_IDS
    )


def test_uploads_are_one_tokenizer_and_their_names_are_not_paths():
    ranks, model = (CASES / "ko.tiktoken").read_bytes(), (CASES / "ko.model").read_bytes()
    assert read_uploads([("../../내 것.tiktoken", ranks)]).encode(WINDOW) == BPE_IDS
    sidecar = json.dumps({"format_version": 1, "pattern": "gpt2", "special_tokens": {"<e>": 999}}).encode()
    assert read_uploads([("a.tiktoken.json", sidecar), ("a.tiktoken", ranks)]).encode("<e>") == [999]
    with pytest.raises(InputError, match="more than one"):
        read_uploads([("a.tiktoken", ranks), ("b.model", model)])
    with pytest.raises(InputError, match="holds a vocabulary"):
        read_uploads([("tokenizer_config.json", b"{}")])
