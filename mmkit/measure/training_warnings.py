"""What a user should be told about a tokenizer that has just been trained."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.damage import Damage, find_damage
from mmkit.measure.doctor import doctor
from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.count_files import separate
from mmkit.training.recipes.roles import roles_of
from mmkit.training.recipes.table import NORMALIZERS, RECIPES

# How much of each part is searched for an example, so that the search takes a few seconds at most.
_NORMALISED_CHARS = 8_000_000
_ENCODED_CHARS = 500_000


def training_warnings(tokenizer: Tokenizer, corpus: Corpus) -> list[Message]:
    """Where it fell short of the request, and how its options damage text."""
    warnings = [*_shortfalls(tokenizer)]
    if tokenizer.info.get("recipe") in RECIPES and "normalizer" in tokenizer.info:
        warnings += [*_lost_roles(tokenizer), *_damage(tokenizer, corpus)]
    return warnings


def _shortfalls(tokenizer: Tokenizer) -> Iterator[Message]:
    info = tokenizer.info
    if tokenizer.vocab_size < info.get("requested_size", 0):
        sizes = {"size": tokenizer.vocab_size, "requested": info["requested_size"]}
        if info.get("min_frequency", 0) > 1:
            yield msg("recipes.saturated_at_frequency", frequency=info["min_frequency"], **sizes)
        else:
            yield msg("recipes.saturated", **sizes)
    if info.get("dropped_share"):
        yield msg("recipes.dropped", share=info["dropped_share"])
    if info.get("used_share", 1) < 1:
        yield msg("recipes.sampled", share=info["used_share"])


def _lost_roles(tokenizer: Tokenizer) -> Iterator[Message]:
    usual = RECIPES[tokenizer.info["recipe"]].defaults.special_tokens
    if lost := [role for role in roles_of(usual) if tokenizer.role(role) is None]:
        yield msg("recipes.roles_lost", roles=", ".join(lost), usual=" ".join(usual[:7]))


def _damage(tokenizer: Tokenizer, corpus: Corpus) -> Iterator[Message]:
    """The normaliser and WordPiece are tried apart, so that neither is blamed for the other's damage."""
    option = tokenizer.info["normalizer"]
    normalizer = NORMALIZERS[option]()
    if normalizer:
        backend = byte_level_backend([], ())
        backend.normalizer = normalizer
        alone = Tokenizer(option, backend.to_str())
        texts = chain(_texts(corpus, "all", _NORMALISED_CHARS), _texts(corpus, "val", _NORMALISED_CHARS))
        if found := find_damage(alone, (text for text in texts if normalizer.normalize_str(text) != text)):
            yield msg("recipes.normalizer_damages", name=option, example=found)
        else:
            yield msg("recipes.normalizer_may_damage", name=option, example=_stock_example(alone))
    if not RECIPES[tokenizer.info["recipe"]].byte_level:
        # Unknown characters show in the text that was held out.
        texts = chain(_texts(corpus, "val", _ENCODED_CHARS), _texts(corpus, "all", _ENCODED_CHARS))
        if found := find_damage(tokenizer, map(normalizer.normalize_str, texts) if normalizer else texts):
            yield msg("recipes.wordpiece_damages", example=found)
        else:
            yield msg("recipes.wordpiece_may_damage", example=_stock_example(tokenizer))


def _stock_example(tokenizer: Tokenizer) -> Damage:
    return next(Damage(finding.before, finding.after) for finding in doctor(tokenizer) if not finding.ok)


def _texts(corpus: Corpus, part: Part, max_chars: int) -> Iterator[str]:
    """The first records of a part. "all" has what is held out by hash, and saved counts have no records."""
    if part == "val" and corpus.holds_out:
        return
    with suppress(InputError):  # training never read the validation files, and a fault there is not its own
        readable = separate(corpus, part)[0]
        for text in readable.texts(part) if readable else ():
            yield text[:max_chars]
            if (max_chars := max_chars - len(text)) <= 0:
                return
