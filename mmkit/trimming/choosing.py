"""Which tokens of a vocabulary to keep.

Keeping only what a corpus uses would ruin all other text. So the unused tokens of the user's languages stay too,
and whatever is needed to spell any text at all.
"""

import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.personal import LearningText, personal_findings
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.measure.tally import Detail, checked_total, tally
from mmkit.progress import Progress, Step
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.sentencepiece_copy import BYTE_TOKEN
from mmkit.tokenizer.pieces import pieces, token_bytes

_HANGUL, _ASCII = "HANGUL", "ASCII"
_MIN_SCRIPT_SHARE = 0.005  # of the corpus's letters; with less, a script is a stray word and not a language
# Most ASCII tokens of a multilingual Unigram belong to other languages, and the rarest are seldom English.
_RAREST_SHARE = 0.01
# How much the tokenizer's own order counts beside the corpus. At this weight, a token that two million tokens of
# text use once is about as valuable as the tokenizer's 20,000th.
_OWN_ORDER_WEIGHT = 0.01
_PLACEHOLDER = re.compile(r"\[unused\d+\]")  # BERT's spare tokens, which no text is ever cut into


@dataclass(frozen=True, eq=False)
class CorpusNeeds:
    """What a corpus asks of a vocabulary."""

    uses: NDArray[np.int64]  # by id
    scripts: frozenset[str]  # always with Hangul and ASCII
    findings: Findings = ()


def token_use(tokenizer: Tokenizer, corpus: Corpus, progress: Progress) -> CorpusNeeds:
    """The training part is read without its personal identifiers, so the tokens that are kept cannot tell of them."""
    stage = msg("trimming.stage_reading")
    text = LearningText(corpus, "train", lambda step: progress(Step(stage, step.done, step.total, step.unit)))
    chars = np.zeros(sys.maxunicode + 1, np.int64)

    def batches() -> Iterator[tuple[list[str], str]]:
        for texts in text:
            found = np.bincount(np.frombuffer("".join(texts).encode("utf-32-le"), "<u4"))
            chars[: len(found)] += found
            yield texts, ""

    uses = checked_total(tokenizer, tally(tokenizer, batches(), Detail.USES)).uses
    letters = Counter[str]()
    for code in np.flatnonzero(chars).tolist():
        letters[_script(chr(code))] += int(chars[code])
    del letters[""]
    scripts = {script for script, number in letters.items() if number >= _MIN_SCRIPT_SHARE * letters.total()}
    return CorpusNeeds(uses, frozenset({_HANGUL, _ASCII, *scripts}), personal_findings(text.passed_over))


def choose_tokens(
    tokenizer: Tokenizer, use: CorpusNeeds, size: int | None, named: Iterable[int], preferred: Iterable[int]
) -> set[int]:
    """The ids to keep: `size` of them, or else all that the corpus and its languages need.

    The ids in `named` are always kept, and those in `preferred` before any others.
    """
    parts, kept = _Parts(tokenizer), set[int]()
    for id_ in {*named, *_indispensable(tokenizer)}:
        kept |= parts.missing(id_, kept)
    if size is not None and size < len(kept):
        raise InputError("trimming.too_small", size=size, least=len(kept))
    needed, others = _ranked(tokenizer, use)
    for id_ in (*preferred, *needed, *(() if size is None else others)):
        if len(kept) == size:
            break
        new = parts.missing(id_, kept)
        if size is None or len(kept) + len(new) <= size:
            kept |= new
    return kept


@cache
def _script(char: str) -> str:
    """The first word of a letter's Unicode name, such as "CYRILLIC". It is empty for what is no letter."""
    if unicodedata.category(char)[0] not in "LM":
        return ""
    return _ASCII if char.isascii() else unicodedata.name(char, "UNNAMED").split()[0]


def _indispensable(tokenizer: Tokenizer) -> Iterator[int]:
    """The added tokens, and those without which some text would become unknown."""
    table, vocab = pieces(tokenizer), tokenizer.backend.get_vocab()
    yield from table.added
    if table.unknown_id is not None:
        yield table.unknown_id
    is_bpe = tokenizer.spec["model"].get("merges") is not None
    for token, id_ in vocab.items():
        body = token.removeprefix(table.prefix).removesuffix(table.suffix)
        if len(body) <= 1 or (table.byte_fallback and BYTE_TOKEN.fullmatch(token)):
            yield id_
        elif not is_bpe and not all(symbol in vocab for symbol in _symbols(token, table.prefix, "")):
            yield id_  # It holds a character that has no token of its own.


def _symbols(token: str, prefix: str, suffix: str) -> list[str]:
    """A token in single characters, as the vocabulary spells them: "##ab" is "##a" and "##b"."""
    body = token.removeprefix(prefix).removesuffix(suffix)
    symbols = [prefix * token.startswith(prefix) + body[:1], *(prefix + char for char in body[1:])]
    symbols[-1] += suffix * token.endswith(suffix)
    return symbols


def _ranked(tokenizer: Tokenizer, use: CorpusNeeds) -> tuple[list[int], list[int]]:
    """The ids that the corpus or its languages need, and all the others. Each list begins with the most useful."""
    spelt, commonest_first = token_bytes(tokenizer), _commonest_first(tokenizer)
    by_script: dict[str, list[int]] = defaultdict(list)
    characters = []
    for id_ in commonest_first:
        text = spelt[id_].decode(errors="ignore")
        scripts = set(map(_script, text)) - {""}
        if _HANGUL in scripts:
            by_script[_HANGUL].append(id_)
        elif scripts <= use.scripts and not _PLACEHOLDER.fullmatch(text):
            by_script[min(scripts - {_ASCII}, default=_ASCII)].append(id_)
        elif len(text) == 1 and text.encode() == spelt[id_]:
            characters.append(id_)
    # A token's expected share of future text. In each script, the tokenizer's order gives one by Zipf's law.
    shares = use.uses / use.uses.sum()
    for script, ids in by_script.items():
        ids = _without_rarest(tokenizer, ids) if script == _ASCII else ids
        shares[ids] += _OWN_ORDER_WEIGHT / np.arange(1, len(ids) + 1)
    needed = dict.fromkeys(
        [*np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist(), *characters]
    )
    others = dict.fromkeys(id_ for id_ in (*by_script[_ASCII], *commonest_first) if id_ not in needed)
    return list(needed), list(others)


def _commonest_first(tokenizer: Tokenizer) -> list[int]:
    """The ids by how common their tokens were in the tokenizer's own training text, as far as its file tells."""
    vocab, stored = tokenizer.backend.get_vocab(), tokenizer.spec["model"]["vocab"]
    if isinstance(stored, list):
        first = sorted(range(len(stored)), key=lambda id_: -stored[id_][1])
    else:
        prefix = pieces(tokenizer).prefix
        first = [vocab[left + right.removeprefix(prefix)] for left, right in tokenizer.merges]
    return list(dict.fromkeys([*first, *sorted(vocab.values())]))


def _without_rarest(tokenizer: Tokenizer, ids: list[int]) -> list[int]:
    """Only a Unigram knows its tokens' probabilities. Its special tokens have the score 0, which is none."""
    if not isinstance(stored := tokenizer.spec["model"]["vocab"], list):
        return ids
    scored = [id_ for id_ in ids if id_ < len(stored) and stored[id_][1] < 0]
    mass = np.cumsum(np.exp([stored[id_][1] for id_ in scored]))
    return scored[: np.searchsorted(mass, (1 - _RAREST_SHARE) * mass[-1]) + 1] if scored else ids


class _Parts:
    """The smaller tokens that a BPE builds each token from. Other kinds of tokenizer have none."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._table, self._vocab = pieces(tokenizer), tokenizer.backend.get_vocab()
        self._ranks = dict(zip(map(tuple, tokenizer.merges), count()))

    def missing(self, id_: int, kept: set[int]) -> set[int]:
        """The token, and every token that its merges pass through, except those in `kept`.

        A file may list several merges for one token, so the merges are replayed to see which ones are used.
        """
        if id_ in kept:
            return set()
        prefix, ranks, found = self._table.prefix, self._ranks, {id_}
        symbols = _symbols(self._table.stored(id_), prefix, self._table.suffix) if ranks else []
        while known := [(ranks[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in ranks]:
            at = min(known)[1]
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1].removeprefix(prefix)]
            found.add(self._vocab[symbols[at]])
        return found - kept
