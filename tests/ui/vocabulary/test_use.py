from collections import Counter

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.ui.vocabulary import use as counting
from mmkit.ui.vocabulary.use import token_use, validation_syllables


def test_tokens_are_counted_in_training_text_and_syllables_in_validation_text():
    use = token_use(load_tokenizer("sample-1024"), Corpus())
    tokenizer, validation = load_tokenizer("sample-1024"), "".join(Corpus().texts("val"))
    counts = Counter(id_ for text in Corpus().texts("all") for id_ in tokenizer.encode(text))
    assert use.uses == [counts[id_] for id_ in range(1024)]
    assert not use.sampled
    assert validation_syllables(Corpus())[ord("다") - ord("가")] == validation.count("다")


def test_a_large_corpus_is_sampled(monkeypatch):
    whole = token_use(bytes_tokenizer(), Corpus())
    monkeypatch.setattr(counting, "USE_SAMPLE_BYTES", Corpus().size_bytes("all") // 4)
    part = token_use(bytes_tokenizer(), Corpus())
    assert part.sampled
    assert 0.1 < part.chars / whole.chars < 0.4
    monkeypatch.setattr(counting, "USE_SAMPLE_BYTES", 1e-3)
    assert token_use(bytes_tokenizer(), Corpus()) == whole
