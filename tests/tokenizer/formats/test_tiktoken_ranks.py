import base64
import hashlib
import re
from dataclasses import replace
from unittest.mock import patch

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken_ext import openai_public

from mmkit.errors import InputError
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.formats.patterns import PATTERNS, tiktoken_cutter
from mmkit.tokenizer.formats.published_ranks import DOWNLOADS, KNOWN_ENCODINGS
from mmkit.tokenizer.load import known_tokenizers, load_tokenizer
from tests.mirror import mirror
from tests.tokenizer.oracles import AWKWARD, CASES, TEXTS, real_texts, write

RANKS = {
    base64.b64decode(line.split()[0]): int(line.split()[1])
    for line in (CASES / "ko.tiktoken").read_text(encoding="ascii").splitlines()
}
# Tokens across the places where patterns differ, so that a wrong cut changes the ids.
for _token in (f"{a[-1]}{b[0]}".encode() for a in AWKWARD for b in AWKWARD):
    for _end in range(2, len(_token) + 1):
        RANKS.setdefault(_token[:_end], len(RANKS))
for _token in b"12 34 45 67 lC 'l 'V".split():
    RANKS.setdefault(_token, len(RANKS))


def as_file(ranks):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())


def published(name):
    """tiktoken's own definition, with the address and checksum in place of the ranks."""
    with patch.object(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: (url, expected_hash)):
        return getattr(openai_public, f"{name}_base")()


def oracle(pattern, ranks=RANKS, special=None):
    return tiktoken.Encoding("oracle", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special or {})


OWN = {name: published(name)["pat_str"] for name in ("r50k", "cl100k", "o200k")}
GIVEN = {"gpt2": OWN["r50k"], "CL100K_base": OWN["cl100k"], "o200k": OWN["o200k"]}
GIVEN |= {pattern: pattern for pattern in (*OWN.values(), r"^\s|(?:\d|a){1,2}+|[^]\s$]+$|\p{Hangul}+")}


@pytest.mark.parametrize("pattern", GIVEN, ids=range(len(GIVEN)))
def test_the_ids_are_tiktokens_with_a_pattern_by_name_or_written_out(pattern, tmp_path):
    write(tmp_path, {"a@b.tiktoken": as_file(RANKS)})
    ours, theirs = load_tokenizer(f"{tmp_path}/a@b.tiktoken@{pattern}"), oracle(GIVEN[pattern])
    assert ours.encode_batch(real_texts()) == [theirs.encode(text) for text in real_texts()]

    @given(TEXTS)
    def same(text):
        assert ours.encode(text) == theirs.encode(text)

    same()


@settings(max_examples=40)
@given(
    st.lists(st.text("ab", min_size=2, max_size=5), unique=True, min_size=4), st.randoms(use_true_random=True)
)
def test_any_ranks_are_exact_even_those_that_no_training_gives(tmp_path_factory, tokens, chance):
    ranks = {
        token: rank
        for rank, token in enumerate([*(bytes([b]) for b in range(256)), *map(str.encode, tokens)])
    }
    folder = write(tmp_path_factory.mktemp("ranks"), {"x.tiktoken": as_file(ranks)})
    texts = [*tokens, *("".join(chance.choices("ab", k=14)) for _ in range(50))]
    assert read_tokenizer(folder, "x", pattern="gpt2").encode_batch(texts) == list(
        map(oracle(OWN["r50k"], ranks).encode, texts)
    )


@pytest.mark.parametrize(
    ("tokens", "outcome"),
    [
        (["ab", " a"], None),  # every pattern gives the same ids
        ([" 1", "12"], None),  # only GPT-2's can make " 1"
        (["12", "123"], "all its tokens: gpt2, cl100k, o200k, llama3."),
        (["te"], "FILE@PATTERN"),  # the patterns cut "'te" differently
        ([".\n", "aB"], "all its tokens: cl100k, llama3, qwen2."),
        (["a "], "none of the patterns"),
    ],
)
def test_without_a_pattern_it_is_refused_unless_its_tokens_leave_no_doubt(tokens, outcome, tmp_path):
    ranks = {
        token: rank
        for rank, token in enumerate([*(bytes([b]) for b in range(256)), *map(str.encode, tokens)])
    }
    write(tmp_path, {"x.tiktoken": as_file(ranks)})
    if outcome:
        with pytest.raises(InputError, match=re.escape(outcome)):
            load_tokenizer(tmp_path)
    else:
        assert load_tokenizer(tmp_path).encode("ab 112 a") == oracle(OWN["r50k"], ranks).encode("ab 112 a")


@pytest.mark.parametrize(
    ("sha256", "pattern", "size", "token", "id_"),
    [
        ("82e9d319", "llama3", 128_256, "<|eot_id|>", 128_009),
        ("d0bdbaf5", "o200k", 202_048, "<|reasoning_thinking_end|>", 201_143),
        ("b2b1b8df", "qwen2", 151_851, "<|im_end|>", 151_645),
        ("b34b360d", "gpt2", 51_865, "<|notimestamps|>", 50_363),
    ],
)
def test_a_publishers_file_has_its_pattern_and_special_tokens(
    sha256, pattern, size, token, id_, tmp_path, monkeypatch
):
    (known,) = (sidecar for key, sidecar in KNOWN_ENCODINGS.items() if key.startswith(sha256))
    monkeypatch.setitem(KNOWN_ENCODINGS, hashlib.sha256(as_file(RANKS)).hexdigest(), known)
    own_class = {"tokenizer_class": "QWenTokenizer"}
    content = as_file(RANKS).replace(b"\n", b"\r\n").strip()
    ours = load_tokenizer(write(tmp_path, {"tokenizer.model": content, "tokenizer_config.json": own_class}))
    assert ours.encode_batch(real_texts()) == list(map(oracle(PATTERNS[pattern]).encode, real_texts()))
    assert (ours.encode(token), max(ours.backend.get_vocab().values()) + 1) == ([id_], size)
    assert ours.role_id("eos") in known.special_tokens.values()


def test_a_tekken_file_numbers_its_special_tokens_first_and_leaves_out_spare_ranks(tmp_path):
    used = dict(list(RANKS.items())[:-9])
    settings = {"pattern": OWN["o200k"], "default_vocab_size": len(used) + 5, "default_num_special_tokens": 5}
    vocab = [{"rank": rank, "token_bytes": base64.b64encode(token).decode()} for token, rank in RANKS.items()]
    special = [
        {"rank": rank, "token_str": text} for rank, text in enumerate(["<unk>", "<s>", "</s>", "[THINK]"])
    ]
    write(tmp_path, {"tekken_2507.json": {"config": settings, "vocab": vocab, "special_tokens": special}})
    ours, theirs = load_tokenizer(tmp_path), oracle(OWN["o200k"], used)
    assert ours.encode_batch(real_texts()) == [
        [5 + id_ for id_ in theirs.encode(text)] for text in real_texts()
    ]
    assert (ours.backend.encode("[THINK]<SPECIAL_4>").ids, ours.vocab_size) == ([1, 3, 4], len(used) + 5)


def test_the_file_beside_it_gives_pattern_special_tokens_and_roles(tmp_path):
    special = {"<|end|>": 5000, "<|a|>": 5007}
    sidecar = {
        "pattern": OWN["cl100k"],
        "special_tokens": special,
        "tokenizer_config": {"eos_token": "<|a|>"},
    }
    write(tmp_path, {"x.tiktoken": as_file(RANKS), "x.tiktoken.json": {"format_version": 1, **sidecar}})
    ours, text = load_tokenizer(tmp_path), "1234567<|a|> 끝<|end|>"
    assert ours.encode(text) == oracle(OWN["cl100k"], special=special).encode(text, allowed_special="all")
    assert (ours.role_id("eos"), ours.notes) == (5007, ())
    for change, words in [
        ({"format_version": 2}, "newer"),
        ({"special_tokens": {"<a>": 5}}, "one id to two"),
    ]:
        write(tmp_path, {"x.tiktoken.json": {"format_version": 1, **sidecar, **change}})
        with pytest.raises(InputError, match=words):
            load_tokenizer(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "words"), [("o300k", "Give one of"), ("(a", "not a valid"), ("(?s).", "(?s)")]
)
def test_a_wrong_pattern_is_refused(pattern, words):
    with pytest.raises(InputError, match=re.escape(words)):
        tiktoken_cutter(pattern)


def test_a_pattern_for_another_format_is_refused():
    with pytest.raises(InputError, match="only for a"):
        load_tokenizer(CASES / "ko.gguf", pattern="o200k")


@pytest.mark.parametrize("name", ["o200k", "cl100k", "r50k", "p50k"])
def test_the_known_encodings_are_as_tiktoken_defines_them(name):
    url, sha256 = published(name)["mergeable_ranks"]
    assert KNOWN_ENCODINGS[sha256].special_tokens == published(name)["special_tokens"]
    assert name not in DOWNLOADS or (DOWNLOADS[name].url, DOWNLOADS[name].sha256) == (url, sha256)


@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_built_in_encoding_is_checked_and_downloaded_once(name, monkeypatch, workspace):
    content, real = as_file(RANKS), DOWNLOADS[name]
    sha256 = hashlib.sha256(content).hexdigest()
    monkeypatch.delenv("MMKIT_OFFLINE")
    with mirror(lambda _: (200, content, {})) as (url, asked):
        monkeypatch.setenv("MMKIT_DATA", url)
        with pytest.raises(InputError) as refusal:
            load_tokenizer(name)
        assert (refusal.value.message.key, name in known_tokenizers(workspace)) == (
            "store.wrong_checksum",
            False,
        )
        monkeypatch.setitem(DOWNLOADS, name, replace(real, size_bytes=len(content), sha256=sha256))
        monkeypatch.setitem(KNOWN_ENCODINGS, sha256, KNOWN_ENCODINGS[real.sha256])
        ours = [load_tokenizer(name), load_tokenizer(name)][1]
    theirs, text = (
        oracle(OWN[name], special=published(name)["special_tokens"]),
        "camelCase 1234567<|endofprompt|>",
    )
    assert ours.encode(text) == theirs.encode(text, allowed_special="all")
    assert (len(asked), name in known_tokenizers(workspace), ours.notes) == (2, True, ())
