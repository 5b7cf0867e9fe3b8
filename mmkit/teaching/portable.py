"""A byte-level BPE in the form that page/bpe.js runs, or the reason why that would not give the same ids."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from tokenizers import Regex, pre_tokenizers

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.tokenizer.bytelevel import stored_bytes, stored_form
from mmkit.tokenizer.core import Tokenizer, steps_of
from mmkit.tokenizer.formats.patterns import GPT2, PATTERNS

_BYTES = stored_form(bytes(range(256)))
_DIGIT_BITS, _FIRST_DIGIT = 6, 63  # An id is written as three of the 64 characters from "?" to "~".
_MAX_IDS = 2 ** (3 * _DIGIT_BITS)
_DIGITS = re.compile(r"\\p\{N\}(?:\+|\{1,3\})?")
# These patterns, with any rule for digits, are tested to cut alike in JavaScript. Others might not.
_TESTED = {_DIGITS.sub("N", pattern) for pattern in (*PATTERNS.values(), r"\p{N}")}
_CLASS = r"\\p\{\w+\}|\\s"
# The planes that are left out hold only private-use and unassigned code points, which no tested pattern names.
_ASSIGNED = (range(0xD800), range(0xE000, 0x40000), range(0xE0000, 0xE1000))


def portable(tokenizer: Tokenizer) -> dict[str, Any]:
    """Raises InputError unless the JavaScript gives exactly this tokenizer's ids for every text."""
    if reason := _obstacle(tokenizer):
        raise InputError("lesson.cannot_run", name=tokenizer.name, reason=msg(f"lesson.because_{reason}"))
    model = tokenizer.spec["model"]
    vocab = model["vocab"]
    merges = [(vocab[left], vocab[right], vocab[left + right]) for left, right in tokenizer.merges]
    made, unmerged = {result for _, _, result in merges}, {}
    for token, id_ in vocab.items():
        if id_ not in made:
            with suppress(KeyError):  # No text is spelt with a character outside the alphabet of bytes.
                unmerged[id_] = list(stored_bytes(token))
    *splits, to_bytes = steps_of(tokenizer.backend.pre_tokenizer)
    patterns = [step["pattern"]["Regex"] for step in splits] + [GPT2] * to_bytes["use_regex"]
    added = sorted(tokenizer.backend.get_added_tokens_decoder().items())
    return {
        "size": tokenizer.vocab_size,
        "byteIds": [vocab[char] for char in _BYTES],
        "merges": _packed(merges),
        "unmerged": dict(sorted(unmerged.items())),
        "wholeWords": bool(model.get("ignore_merges")),
        "patterns": list(map(_for_javascript, patterns)),
        # tokenizers first takes out the added tokens that are not `normalized`, and then the others.
        "added": [
            [(token.content, id_) for id_, token in added if token.normalized == late]
            for late in (False, True)
        ],
    }


def _obstacle(tokenizer: Tokenizer) -> str | None:
    backend, model = tokenizer.backend, tokenizer.spec["model"]
    *splits, last = steps_of(backend.pre_tokenizer) or [{"type": None}]
    affix = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
    if "merges" not in model or last["type"] != "ByteLevel" or affix or tokenizer.sentencepiece:
        return "kind"
    if steps_of(backend.normalizer) or last["add_prefix_space"]:
        return "rewrites"
    if not all(char in model["vocab"] for char in _BYTES):
        return "bytes"
    if not all(map(_is_tested, splits)):
        return "pattern"
    if any(t.lstrip or t.rstrip or t.single_word for t in backend.get_added_tokens_decoder().values()):
        return "added"
    return "large" if max(model["vocab"].values()) >= _MAX_IDS else None


def _is_tested(step: dict[str, Any]) -> bool:
    isolates = step["type"] == "Split" and step["behavior"] == "Isolated" and not step["invert"]
    return isolates and _DIGITS.sub("N", step["pattern"].get("Regex", "")) in _TESTED


def _packed(merges: list[tuple[int, int, int]]) -> str:
    ids = np.array(merges, np.int64).reshape(-1, 1)
    digits = (ids >> np.array([2 * _DIGIT_BITS, _DIGIT_BITS, 0])) % 2**_DIGIT_BITS
    return (digits + _FIRST_DIGIT).astype(np.uint8).tobytes().decode()


def _for_javascript(pattern: str) -> str:
    """The pattern with each class of characters spelt out as `tokenizers` reads it.

    JavaScript's own classes differ: its white space has U+FEFF and lacks U+0085, and its letters are those of
    whichever Unicode version the browser has.
    """

    def either_case(group: re.Match[str]) -> str:
        letters = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", group[1])
        return f"(?:{letters.replace('[sS]', '[sSſ]')})"  # Unicode takes the long s for a form of s.

    def spelt_out(part: re.Match[str]) -> str:
        ranges = re.sub(_CLASS, lambda name: _ranges(name[0]), part[0])
        return ranges if part[0].startswith("[") else f"[{ranges}]"

    pattern = re.sub(r"\(\?i:([^)]*)\)", either_case, pattern).replace(r"\S", r"[^\s]").replace(r"\z", "$")
    return re.sub(rf"\[[^\]]*\]|{_CLASS}", spelt_out, pattern)


@cache
def _ranges(name: str) -> str:
    """The members of a class such as \\p{L}, found by letting `tokenizers` match every character."""
    runs = pre_tokenizers.Split(Regex(f"{name}+"), "removed", invert=True)
    texts = (
        np.arange(codes.start, codes.stop, dtype="<u4").tobytes().decode("utf-32-le") for codes in _ASSIGNED
    )
    found = (run for text in texts for run, _ in runs.pre_tokenize_str(text))
    return "".join(rf"\u{{{ord(run[0]):x}}}-\u{{{ord(run[-1]):x}}}" for run in found)
