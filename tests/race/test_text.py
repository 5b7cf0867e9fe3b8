from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmkit.corpus.corpus import Corpus
from mmkit.race import text
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes


def corpus_of(folder, records):
    path = folder / "records.txt"
    path.write_bytes("\n".join(records).encode())
    return Corpus("records", (str(path),), (str(path),))


def test_a_small_part_is_taken_whole():
    records = list(Corpus().texts("val"))
    sample = text.take_sample(Corpus(), "val", 10**7)
    assert sorted("".join(sample.passages)) == sorted("".join(records))
    assert sample.total_chars == sum(map(len, records))


def test_a_large_part_is_sampled_evenly_within_the_bound(tmp_path):
    corpus = corpus_of(tmp_path, [f"{n:05}번" for n in range(20_000)])
    sample = text.take_sample(corpus, "train", 9_000)
    assert text.size_bytes(sample.passages) == 9_000
    quarters = np.bincount([int(passage[:5]) // 5_000 for passage in sample.passages])
    assert quarters.min() > 200
    assert sample.total_chars == 120_000
    assert sample.passages == text.take_sample(corpus, "train", 9_000).passages


def test_a_repeated_record_keeps_its_share(tmp_path):
    corpus = corpus_of(tmp_path, ["같은말" if n % 4 == 0 else f"{n:06}번" for n in range(8_000)])
    passages = text.take_sample(corpus, "train", 10_000).passages
    assert 0.2 < passages.count("같은말") / len(passages) < 0.3


def test_long_records_are_cut_without_loss(tmp_path):
    records = ["가나다 " * 900 + "끝", "라" * 2_500]
    passages = text.take_sample(corpus_of(tmp_path, records), "train", 10**6).passages
    assert max(map(len, passages)) <= text.PASSAGE_CHARS
    assert sorted("".join(passages)) == sorted("".join(records))


@given(st.lists(st.text() | st.just("<|im_end|>안녕"), max_size=5))
def test_the_bytes_counted_are_the_tokens_own(passages):
    tokenizer = load_tokenizer("sample-1024")
    written = b"".join(token_bytes(tokenizer)[id_] for id_ in text.encode(tokenizer, passages))
    assert written == "".join(passage + "\n" for passage in passages).encode()
    assert len(written) == text.size_bytes(passages)


def test_every_tokenizer_reads_the_same_text_in_the_same_order():
    passages = [f"{n}번째 문장입니다." for n in range(40)]

    def read(name, seed):
        tokenizer = load_tokenizer(name)
        batches = islice(text.training_batches(tokenizer, passages, 50, seed), 60)
        return b"".join(token_bytes(tokenizer)[id_] for batch in batches for id_ in batch[1:])[:3000]

    assert read("bytes", 0) == read("sample-1024", 0) != read("bytes", 1)
    lines = read("bytes", 0).decode(errors="ignore").split("\n")
    assert sorted(lines[:40]) == sorted(lines[40:80]) == sorted(passages)
    assert lines[:40] != lines[40:80]
