import io
from functools import cache

import pytest
from hypothesis import given, settings
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.oracles import CASES, TEXTS, auto, auto_ids, real_texts, write

LLAMA = {
    "model_type": "bpe",
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
}
OPTIONS = {
    "unigram": {"user_defined_symbols": ["ㅠㅠ", "..."]},
    "unigram-bytes": {"byte_fallback": True, "normalization_rule_name": "nmt_nfkc_cf"},
    "bpe": {"model_type": "bpe", "unk_id": 3, "pad_id": 0},
    "llama": LLAMA,
    "gemma": LLAMA | {"add_dummy_prefix": False, "user_defined_symbols": ["\n", "<turn>"]},
}


@cache
def trained(name):
    lines = [*list(Corpus().texts("val")), *["ㅋㅋㅋㅋ ㅋㅋ     끝"] * 20]
    model = io.BytesIO()
    options = {"vocab_size": 1300, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
    SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=model, **options, **OPTIONS[name])
    return model.getvalue()


@pytest.mark.parametrize("name", OPTIONS)
def test_the_ids_are_sentencepieces(name, tmp_path):
    ours = load_tokenizer(write(tmp_path, {"ko.model": trained(name)}))
    theirs = SentencePieceProcessor(model_proto=trained(name))
    assert ours.encode_batch(real_texts()) == theirs.encode(real_texts())
    assert ours.vocab_size == len(theirs)
    for ids in theirs.encode(real_texts()):
        assert theirs.unk_id() in ids or ours.decode(ids) == theirs.decode(ids)

    @settings(max_examples=40)
    @given(TEXTS)
    def same(text):
        if "<s>" not in text:  # we read it as the special token, which is checked below
            assert ours.encodings([text], offsets=True)[0].ids == theirs.encode(text)
        assert ours.encodings([f"<s>{text}"], literal_special=True)[0].ids == theirs.encode(f"<s>{text}")

    same()
    assert ours.encode("<s>가</s>") == [theirs.bos_id(), *theirs.encode("가"), theirs.eos_id()]


@pytest.mark.parametrize("name", ["bpe", "llama", "gemma"])
def test_the_tokenizer_json_of_a_bpe_gives_the_same_ids_on_ordinary_text(name, tmp_path):
    ours = load_tokenizer(write(tmp_path, {"ko.model": trained(name)}))
    texts = [*Corpus().texts("val"), *(f"가{' ' * count}나" for count in range(40))]
    assert ours.changed(source=ours.source).encode_batch(texts) == ours.encode_batch(texts)


def test_a_llama_folder_has_the_added_tokens_of_its_config(tmp_path):
    size = len(SentencePieceProcessor(model_proto=trained("llama")))
    added = {str(size): {"content": "<|user|>", "special": True, "normalized": False}}
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False, "added_tokens_decoder": added}
    write(tmp_path, {"tokenizer.model": trained("llama"), "tokenizer_config.json": config})
    texts = ["<s>안녕<|user|>창문을 열었다</s> 끝", "똠얌꿍 <|user|>"]
    assert load_tokenizer(tmp_path).encode_batch(texts) == auto_ids(auto(tmp_path), texts)


def test_a_t5_folder_has_its_sentinels(tmp_path):
    write(tmp_path, {"spiece.model": CASES / "ko.model", "config.json": {"model_type": "t5"}})
    size = len(SentencePieceProcessor(model_file=str(CASES / "ko.model")))
    assert load_tokenizer(tmp_path).encode("<extra_id_0><extra_id_99>") == [size + 99, size]
