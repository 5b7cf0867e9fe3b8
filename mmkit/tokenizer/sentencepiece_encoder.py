"""Encodes with a SentencePiece model through its own library, keeping special tokens whole.

No `tokenizers` object gives exactly SentencePiece's ids. Its normaliser treats decomposed Hangul differently,
and it breaks ties between equal scores differently, as in "ㅋㅋㅋ".
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tokenizers import AddedToken


@dataclass
class Encoded:
    ids: list[int] = field(default_factory=list)
    offsets: list[tuple[int, int]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)


class SentencePieceEncoder:
    def __init__(self, model: bytes, added: Mapping[int, AddedToken], *, legacy: bool) -> None:
        """Without `legacy`, the text after an added token gets no word mark, as in transformers."""
        from sentencepiece import SentencePieceProcessor
        from sentencepiece.sentencepiece_model_pb2 import ModelProto

        first = self._first = self._later = SentencePieceProcessor(model_proto=model)
        if not legacy:
            unmarked = ModelProto.FromString(model)
            unmarked.normalizer_spec.add_dummy_prefix = False
            self._later = SentencePieceProcessor(model_proto=unmarked.SerializeToString())
        # The model finds its own user-defined pieces. All other added tokens are cut out before it runs.
        outside = {
            id_: token
            for id_, token in added.items()
            if token.special or id_ >= len(first) or first.is_control(id_)
        }
        self._added = {token.content: (id_, token) for id_, token in outside.items()}
        self._any_added = _finder([token.content for token in outside.values()])
        self._not_special = _finder([token.content for token in outside.values() if not token.special])

    def encode(self, texts: Sequence[str], *, offsets: bool, literal_special: bool) -> list[Encoded]:
        finder = self._not_special if literal_special else self._any_added
        if offsets or any(map(finder.search, texts)):
            return [self._encode_parts(text, finder) for text in texts]
        return [Encoded(ids) for ids in self._first.encode(list(texts))]

    def _encode_parts(self, text: str, finder: re.Pattern[str]) -> Encoded:
        encoded = Encoded()
        for start, end, id_ in self._parts(text, finder):
            if id_ is not None:
                encoded.ids.append(id_)
                encoded.offsets.append((start, end))
            elif start < end:
                processor = self._later if start else self._first
                part = processor.encode(text[start:end], return_type="offset_mapping")
                encoded.ids += part["ids"]
                encoded.offsets += [(start + first, start + last) for first, last in part["offsets"]]
        return encoded

    def _parts(self, text: str, finder: re.Pattern[str]) -> Iterator[tuple[int, int, int | None]]:
        """The range and id of each added token, and between them the ranges of ordinary text."""
        done = 0
        while found := finder.search(text, done):
            id_, token = self._added[found[0]]
            start, end = found.span()
            while token.lstrip and start > done and text[start - 1].isspace():
                start -= 1
            while token.rstrip and text[end : end + 1].isspace():
                end += 1
            yield done, start, None
            yield start, end, id_
            done = end
        yield done, len(text), None


def _finder(tokens: list[str]) -> re.Pattern[str]:
    """A pattern that prefers the longest token. Without tokens it matches nothing."""
    return re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)")
