import numpy as np
import pytest

from mmkit.errors import InputError
from mmkit.tokenizer.ids import decoded, parse_ids, split_of_ids
from tests.tokenizer.kinds import kind


@pytest.mark.parametrize(
    "text",
    [
        "1 87",
        "[1, 87]",
        "1;87,",
        "1，87",
        "['1', '87']",
        "tensor([[ 1,\n 87]])",
        "tensor([1, 87], device='cuda:0')",
        "tensor([[ 1],\n        [87]], device='mps:0', dtype=torch.int32)",
        "tensor([ 1., 87.])",
        "torch.LongTensor([1, 87])",
        "[tensor(1, device='cuda:1'), tensor(87, device='cuda:1')]",
        "[[ 1 87]]",
        "array([ 1, 87], shape=(2,), dtype=uint16)",
        "[np.int64(1), np.int64(87)]",
        "Array([ 1, 87], dtype=int32)",
        "<tf.Tensor: shape=(1, 2), dtype=int32, numpy=array([[ 1, 87]], dtype=int32)>",
        "tf.Tensor([[ 1 87]], shape=(1, 2), dtype=int32)",
        "Out[12]: [1, 87]",
        "input_ids = [1, 87]",
        "{'input_ids': [1, 87], 'token_type_ids': [0, 0], 'attention_mask': [1, 1]}",
        "{'attention_mask': tensor([[1, 1]]), 'input_ids': tensor([[ 1, 87]], device='cuda:0')}",
        "[{'input_ids': [1], 'labels': [-100]}, {'input_ids': [87], 'labels': [87]}]",
        '{"ids": [1, 87], "pieces": ["<s>", "7"], "tokens": 2}',
    ],
)
def test_ids_as_people_paste_them(text):
    assert parse_ids(text) == [1, 87]


def test_a_printed_array_is_read_unless_its_middle_was_left_out():
    assert parse_ids(repr(np.arange(600, dtype=np.uint16).reshape(3, -1))) == list(range(600))
    with pytest.raises(InputError, match="tolist"):
        parse_ids(repr(np.arange(6_000)))


@pytest.mark.parametrize("item", ["-100", "1.5", "안녕", "²", "9" * 5000])
def test_anything_else_is_named(item):
    with pytest.raises(InputError, match=f"“{item[:40]}” is not a token id"):
        parse_ids(f"1, {item}")


@pytest.mark.parametrize("name", ["sample-1024", "wordpiece", "byte-fallback"])
def test_ids_go_back_to_their_text(name):
    assert decoded(kind(name), kind(name).encode("안녕 the cat")) == "안녕 the cat"


def test_ids_cut_short_end_in_hex():
    ids = kind("bytes").encode("안녕")[:5]
    assert decoded(kind("bytes"), ids) == "안⟨EB 85⟩"
    spans = split_of_ids(kind("bytes"), ids).spans
    assert [(span.text, span.ids, span.mark) for span in spans] == [
        ("안", ids[:3], None),
        ("⟨EB 85⟩", ids[3:], "broken"),
    ]


def test_an_id_outside_the_vocabulary_is_refused():
    with pytest.raises(InputError, match="no id 259"):
        decoded(kind("bytes"), [5, 259])
