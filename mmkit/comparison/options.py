"""The options of a comparison, which the command, the API and the page share."""

from dataclasses import dataclass
from typing import get_args

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.options import option
from mmkit.training.sizes import parse_tokens


@dataclass(frozen=True)
class CompareOptions:
    text: str | None = option(None, "Compare on this text instead of a corpus.", metavar="TEXT")
    by_line: bool = option(False, "Each line of --text is a record. Otherwise the whole text is one.")
    part: Part | None = option(
        None,
        "The part of the corpus: val (the default), train, or all of the training files.",
        metavar="val|train|all",
        parse=str.lower,
    )
    context: int | None = option(
        None, "Count the records that are longer than this.", metavar="TOKENS", parse=parse_tokens
    )
    prices: tuple[float | None, ...] = option(
        (),
        "The price of a million tokens. Give it once, or once for each tokenizer.",
        flag="--price",
        metavar="PRICE",
        parse=lambda typed: tuple(map(_price, typed)),
    )

    def __post_init__(self) -> None:
        if self.part not in (None, *get_args(Part)):
            raise InputError("comparison.bad_part", given=self.part)
        if self.by_line and self.text is None:
            raise InputError("comparison.lines_without_text")
        if self.context is not None and not 1 <= self.context <= limits.MAX_CONTEXT_TOKENS:
            raise InputError(
                "comparison.bad_context", given=str(self.context), limit=limits.MAX_CONTEXT_TOKENS
            )
        for price in self.prices:
            if price is not None and not (isinstance(price, int | float) and 0 <= price < 1e15):
                raise InputError("comparison.bad_price", price=str(price))

    def check(self, tokenizers: int, corpus: Corpus | None) -> None:
        """Refuse options that do not fit together. Call it before loading the tokenizers, which may download."""
        if not 1 <= tokenizers <= limits.MAX_COMPARED_TOKENIZERS:
            raise InputError("comparison.how_many", given=tokenizers, limit=limits.MAX_COMPARED_TOKENIZERS)
        if len(self.prices) not in (0, 1, tokenizers):
            raise InputError("comparison.price_count", given=len(self.prices), count=tokenizers)
        if self.text is not None and (corpus or self.part):
            raise InputError("comparison.text_and_corpus")

    def price_of(self, number: int) -> float | None:
        """The price of a million tokens with the tokenizer at this place in the order."""
        return self.prices[number % len(self.prices)] if self.prices else None


def _price(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise InputError("comparison.bad_price", price=typed) from None
