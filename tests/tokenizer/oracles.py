"""Texts and helpers for comparing a format's ids with its own library's."""

import json
import unicodedata
from functools import cache
from pathlib import Path

from hypothesis import strategies as st

from mmkit.corpus.corpus import Corpus

CASES = Path(__file__).with_name("formats") / "cases"
AWKWARD = [
    *(
        "ㅋㅋㅋ",
        "ㅋㅠ",
        "ㅠㅠㅠㅠㅠ",
        "똠얌꿍",
        "창문을",
        " 열었다.",
        unicodedata.normalize("NFD", "한국어"),
        "㈜",
        "李",
    ),
    *(" ", "  ", "     ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "▁", "～", "...", "!?/", "$+", "(", "|"),
    *(
        "1234567",
        "３",
        "I'll",
        "WE'VE",
        "camelCase",
        "Élan",
        "e\u0301",
        "Привет",
        "👩‍👩‍👧",
        "<0x41>",
        "aaaaa",
    ),
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=8).map("".join)


@cache
def real_texts():
    return [*Corpus().texts("val"), *AWKWARD, "".join(AWKWARD), " ".join(AWKWARD)]


def write(folder, files):
    """Fill a folder. A value is bytes, text, a file to copy, or something to write as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        if isinstance(value, Path):
            value = value.read_bytes()
        if not isinstance(value, bytes):
            value = (value if isinstance(value, str) else json.dumps(value)).encode()
        (folder / name).write_bytes(value)
    return folder


def auto(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


def auto_ids(theirs, texts):
    return theirs(texts, add_special_tokens=False)["input_ids"]


def auto_roles(theirs):
    named = theirs.special_tokens_map.items()
    return {key.removesuffix("_token"): token for key, token in named if isinstance(token, str)}
