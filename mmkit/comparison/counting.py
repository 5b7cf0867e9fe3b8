"""Encodes a text with several tokenizers in one pass, and keeps the counts that a comparison needs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller

import numpy as np

from mmkit import limits
from mmkit.comparison.differences import Differences
from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure import losses
from mmkit.measure.damage import Damage, find_damage
from mmkit.measure.encoding.chunks import Chunk, chunks
from mmkit.measure.encoding.encoder import Encoder
from mmkit.measure.encoding.rows import Rows
from mmkit.measure.metrics import check_counted, trained_on
from mmkit.progress import Progress, Step, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.cores import on_all_cores

_EXAMPLE_CHARS = 20_000  # how far into a changed record an example of the change is looked for


@dataclass
class Counts:
    """One tokenizer on one group of records."""

    # How many records have each length in tokens, so that another context length needs no new pass.
    lengths: dict[int, int] = field(default_factory=dict)
    chars: int = 0
    unknown: int = 0
    lossless: bool = True


@dataclass
class Counted:
    """One tokenizer on the whole text."""

    name: str
    vocab_size: int
    notes: list[Message]  # what had to be assumed when it was loaded
    groups: dict[str, Counts] = field(default_factory=dict)
    damage: Damage | None = None  # a passage that it changes
    was_trained_on_it: bool = False


@dataclass(frozen=True)
class Comparison:
    tokenizers: list[Counted]  # in the order given
    differences: Differences
    records: int
    chars: int


def check_request(count: int, has_text_and_corpus: bool = False) -> None:
    """Call this before loading the tokenizers, which may mean downloading them."""
    if not 1 <= count <= limits.MAX_COMPARED_TOKENIZERS:
        raise InputError("comparison.how_many", given=count, limit=limits.MAX_COMPARED_TOKENIZERS)
    if has_text_and_corpus:
        raise InputError("comparison.text_and_corpus")


def compare_on_corpus(
    tokenizers: Sequence[Tokenizer], corpus: Corpus, part: Part = "val", progress: Progress = silent
) -> Comparison:
    reading = [Step(msg("comparison.comparing"))]  # the last step that the reader reported

    def note(step: Step) -> None:
        reading[0] = replace(step, stage=reading[0].stage)

    return _compare(tokenizers, corpus.batches(part, note), reading, progress)


def compare_on_text(
    tokenizers: Sequence[Tokenizer], text: str, *, by_line: bool = False, progress: Progress = silent
) -> Comparison:
    """The text is one record, exactly as it is. With `by_line`, each line that is not blank is one."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    texts = [line for line in text.split("\n") if line.strip()] if by_line else [text]
    return _compare(
        tokenizers, [Batch(texts, "text")], [Step(msg("comparison.comparing"), 1, 1, "share")], progress
    )


def _compare(
    tokenizers: Sequence[Tokenizer], batches: Iterable[Batch], reading: list[Step], progress: Progress
) -> Comparison:
    check_request(len(tokenizers))
    encoders = [Encoder(tokenizer, among=len(tokenizers)) for tokenizer in tokenizers]
    counted = [Counted(each.name, each.vocab_size, list(each.notes)) for each in tokenizers]
    differences, records, chars, done = Differences(), 0, 0, 0.0
    for chunk in chunks(batches):
        if not chunk.joined:
            continue
        lengths = []
        for number, encoded in enumerate(on_all_cores(methodcaller("__call__", chunk), encoders)):
            # The chunk has been read by now, but the time goes into encoding it with each tokenizer.
            progress(replace(reading[0], done=done + (reading[0].done - done) * number / len(encoders)))
            _add(counted[number], tokenizers[number], chunk, encoded)
            lengths.append(encoded.lengths)
        differences.add(chunk, np.array(lengths), records)
        records, chars, done = records + len(chunk.texts), chars + len(chunk.joined), reading[0].done
    if not chars:
        raise InputError("comparison.no_text")
    for tokenizer, each in zip(tokenizers, counted, strict=True):
        check_counted(tokenizer, chars, sum(sum(group.lengths) for group in each.groups.values()))
    return Comparison(counted, differences, records, chars)


def _add(counted: Counted, tokenizer: Tokenizer, chunk: Chunk, all_encoded: Rows) -> None:
    counted.was_trained_on_it = counted.was_trained_on_it or trained_on(tokenizer, chunk.texts)[1] > 0
    by_joining = losses.decodes_by_joining(tokenizer)
    for source, start, end in chunk.spans:
        texts, encoded = chunk.texts[start:end], all_encoded.part(start, end)
        counts = counted.groups.setdefault(source, Counts())
        counts.lengths = Counter(counts.lengths) + Counter(encoded.lengths.tolist())
        counts.chars += int(chunk.char_offsets[end] - chunk.char_offsets[start])
        counts.unknown += losses.unknown_tokens(tokenizer, texts, encoded)
        if not counts.lossless:
            continue  # one changed record settles it, and decoding the rest would take long
        changed: Iterator[int] = losses.changed_records(tokenizer, texts, encoded)
        if by_joining:
            spelt = losses.spelling(tokenizer, encoded).grouped(encoded.offsets)
            changed = iter(losses.changed_bytes(chunk.utf8.part(start, end), spelt))
        if (first := next(changed, None)) is not None:
            counts.lossless = False
            counted.damage = counted.damage or find_damage(tokenizer, [texts[first][:_EXAMPLE_CHARS]])
