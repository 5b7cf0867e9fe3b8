import gguf
import pytest
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from mmkit.errors import InputError
from mmkit.tokenizer.chat import render_chat
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.gguf_vocabulary import GgufHeader
from mmkit.tokenizer.formats.patterns import word_cutter
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.formats.test_sentencepiece_model import trained
from tests.tokenizer.oracles import CASES, real_texts, write

BPE = load_tokenizer(CASES / "bpe")
TOKENS = [BPE.backend.id_to_token(id_) for id_ in range(BPE.vocab_size)]
BYTE_LEVEL = {"model": "gpt2", "tokens": TOKENS, "merges": [" ".join(m) for m in BPE.spec["model"]["merges"]]}


def written(path, keys, template=None, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    for key, value in keys.items():
        writer.add_key_value(f"tokenizer.ggml.{key}", value, gguf.GGUFValueType.get_type(value))
    if template:
        writer.add_chat_template(template)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("order", list(gguf.GGUFEndian))
def test_the_header_is_what_the_gguf_package_reads(order, tmp_path):
    path = written(tmp_path / "x.gguf", BYTE_LEVEL | {"scores": [0.5], "on": True, "id": -3}, endianess=order)
    theirs = {
        key: field.contents() for key, field in gguf.GGUFReader(path).fields.items() if "GGUF." not in key
    }
    with path.open("rb") as file:
        assert GgufHeader(file, "x").metadata == theirs


def test_the_weights_are_neither_read_nor_counted_against_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("mmkit.limits.MAX_TOKENIZER_BYTES", 10_000)
    write(tmp_path, {"big.gguf": (CASES / "ko.gguf").read_bytes() + bytes(10**6), "mmproj-f16.gguf": b""})
    assert load_tokenizer(tmp_path).encode_batch(real_texts()) == BPE.encode_batch(real_texts())


def test_roles_added_tokens_and_the_template_come_from_the_metadata(tmp_path):
    size = len(TOKENS)
    keys = {"pre": "qwen2", "tokens": [*TOKENS, "<e>", "<think>"], "token_type": [1] * size + [3, 4]}
    template = "{{ messages[0].content + eos_token }}"
    ours = load_tokenizer(written(tmp_path / "x.gguf", BYTE_LEVEL | keys | {"eos_token_id": size}, template))
    text = render_chat(ours, [("user", "<think>")]).text
    assert ours.encode(text) == [size + 1, size]
    assert ours.encodings([text], literal_special=True)[0].ids == [size + 1, *BPE.encode("<e>")]


def test_a_llama_vocabulary_equals_the_sentencepiece_model_it_came_from(tmp_path):
    pieces = ModelProto.FromString(trained("llama")).pieces
    columns = {"tokens": "piece", "scores": "score", "token_type": "type"}
    keys = {key: [getattr(piece, name) for piece in pieces] for key, name in columns.items()}
    ours = load_tokenizer(written(tmp_path / "x.gguf", {"model": "llama", **keys}))
    theirs = load_tokenizer(write(tmp_path, {"x.model": trained("llama")}) / "x.model")
    assert (ours.encode_batch(real_texts()), ours.roles) == (theirs.encode_batch(real_texts()), theirs.roles)


@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("gpt-2", ["aB", "'", "S", "Ġ1234", ".", "Ċ"]),
        ("llama-bpe", ["aB", "'S", "Ġ", "123", "4", ".Ċ"]),
        ("qwen2", ["aB", "'S", "Ġ", "1", "2", "3", "4", ".Ċ"]),
        ("exaone", ["aB", "'", "S", "Ġ", "1", "2", "3", "4", ".", "Ċ"]),
        ("deepseek-coder", ["aB", "'", "S", "Ġ", "1", "2", "3", "4", ".", "Ċ"]),
        ("deepseek-llm", ["aB", "'", "S", "Ġ", "1234", ".", "Ċ"]),
        ("superbpe", ["aB'SĠ", "1", "234", ".Ċ"]),
        ("tiny_aya", ["aB'S", "Ġ", "1", "234", ".Ċ"]),
        ("gpt-4o", ["a", "B'S", "Ġ", "123", "4", ".Ċ"]),
    ],
)
def test_each_pre_cuts_words_in_its_own_way(pre, words):
    assert [word for word, _ in word_cutter(GGUF_PRE[pre].patterns).pre_tokenize_str("aB'S 1234.\n")] == words


@pytest.mark.parametrize("pre", ["gpt-4o", "tekken"])
def test_a_combining_mark_ends_a_word_as_in_llama_cpp(pre):
    assert len(word_cutter(GGUF_PRE[pre].patterns).pre_tokenize_str("e\u0301t")) == 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (BYTE_LEVEL | {"pre": "new-model"}, "new-model"),
        (BYTE_LEVEL | {"model": "rwkv"}, "rwkv"),
        (BYTE_LEVEL | {"merges": 3}, "tokenizer.ggml.merges"),
        ({}, "without a tokenizer"),
    ],
)
def test_what_is_not_known_is_refused_by_name(keys, words, tmp_path):
    with pytest.raises(InputError, match=words):
        load_tokenizer(written(tmp_path / "x.gguf", keys))


def test_a_file_without_a_pre_says_what_is_assumed(tmp_path):
    with pytest.warns(UserWarning, match="default word pattern"):
        load_tokenizer(written(tmp_path / "x.gguf", BYTE_LEVEL))


@pytest.mark.parametrize(
    ("keys", "adds"),
    [
        ({"pre": "llama-bpe"}, True),
        ({"pre": "tekken"}, True),
        ({"pre": "qwen2"}, False),
        ({"pre": "llama-bpe", "add_bos_token": False}, False),
    ],
)
def test_bos_is_added_as_in_llama_cpp_where_the_file_does_not_say(keys, adds, tmp_path):
    keys |= {"tokens": [*TOKENS, "<s>"], "bos_token_id": len(TOKENS)}
    ours = load_tokenizer(written(tmp_path / "x.gguf", BYTE_LEVEL | keys))
    assert ours.backend.encode("a").ids == [len(TOKENS)] * adds + BPE.encode("a")


def test_a_t5_vocabulary_equals_the_unigram_model_it_came_from(tmp_path):
    model = ModelProto.FromString(trained("unigram-bytes"))
    columns = {"tokens": "piece", "scores": "score", "token_type": "type"}
    keys = {key: [getattr(piece, name) for piece in model.pieces] for key, name in columns.items()}
    keys |= {"add_space_prefix": True, "remove_extra_whitespaces": True, "unknown_token_id": 0}
    keys["precompiled_charsmap"] = list(model.normalizer_spec.precompiled_charsmap)
    ours = load_tokenizer(written(tmp_path / "x.gguf", {"model": "t5", **keys}))
    assert ours.encode_batch(real_texts()) == SentencePieceProcessor(
        model_proto=trained("unigram-bytes")
    ).encode(real_texts())


def test_a_bert_vocabulary_keeps_only_the_first_jamo_as_llama_cpp_does(tmp_path):
    tokens = ["[UNK]", "[CLS]", "[SEP]", "▁e", "lan", "▁\u1112", "\u1100", "\u1161", "▁!"]
    keys = {"tokens": tokens, "token_type": [3] * 3 + [1] * 6, "unknown_token_id": 0, "cls_token_id": 1}
    with pytest.warns(UserWarning, match="first jamo"):
        ours = load_tokenizer(
            written(tmp_path / "x.gguf", {"model": "bert", "seperator_token_id": 2, **keys})
        )
    assert ours.backend.encode("Élan 한국! lan").ids == [1, 3, 4, 5, 6, 8, 0, 2]
