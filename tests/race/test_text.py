from itertools import islice

from hypothesis import given
from hypothesis import strategies as st

from mmkit.race import text
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import token_bytes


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
