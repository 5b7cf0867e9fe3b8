import pytest

from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.pieces import MergeStep, merge_history, token_bytes
from tests.tokenizer.kinds import kind


def test_on_paper():
    tokenizer = lab_tokenizer(
        "paper", [(b"\xec", b"\x95"), (b"a", b"b"), (b"\xec\x95", b"\x88"), (b" ", "안".encode())]
    )
    assert merge_history(tokenizer, tokenizer.encode(" 안")[0]) == [
        MergeStep(1, 1, b"\xec", b"\x95"),
        MergeStep(3, 1, b"\xec\x95", b"\x88"),
        MergeStep(4, 0, b" ", "안".encode()),
    ]


@pytest.mark.parametrize(
    "name", ["sample-1024", "across-spaces", "byte-fallback", "word-ends", "prefixed-bpe"]
)
def test_each_merge_ends_the_history_of_the_token_that_it_made(name):
    tokenizer = kind(name)
    prefix = tokenizer.spec["model"]["continuing_subword_prefix"] or ""
    for number, (left, right) in enumerate(tokenizer.spec["model"]["merges"], 1):
        id_ = tokenizer.backend.token_to_id(left + right.removeprefix(prefix))
        steps = merge_history(tokenizer, id_)
        assert steps[-1].number == number
        assert all(token_bytes(tokenizer)[id_].startswith(s.left + s.right, s.start_byte) for s in steps)


def test_merges_stored_as_strings(hub):
    gpt2 = hub("openai-community/gpt2")
    assert [step.left + step.right for step in merge_history(gpt2, 262)] == [b" t", b"he", b" the"]


@pytest.mark.parametrize(
    ("name", "stored"),
    [("bytes", "a"), ("sample-1024", "<|im_end|>"), ("wordpiece", "the"), ("byte-fallback", "<0xEC>")],
)
def test_tokens_that_no_merge_built(name, stored):
    assert merge_history(kind(name), kind(name).backend.token_to_id(stored)) == []
