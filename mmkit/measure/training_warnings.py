"""What a user should be told about a tokenizer that has just been trained."""

import re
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
from mmkit.training.counting.count_files import first_texts
from mmkit.training.recipes.roles import roles_of
from mmkit.training.recipes.table import NORMALIZERS, RECIPES

# How much of each part is searched for an example, so that the search takes a few seconds at most.
_NORMALISED_CHARS = 8_000_000
_ENCODED_CHARS = 500_000
# The search encodes hundreds of texts at once, so it is given short passages, cut at a space where there is one.
_PASSAGE = re.compile(r"(.{1,150}\S{0,50}) ?", re.DOTALL)


def training_warnings(tokenizer: Tokenizer, corpus: Corpus) -> list[Message]:
    """Where it fell short of the request, and how its options damage text."""
    warnings = [*_saturation(tokenizer), *text_left_out(tokenizer)]
    if tokenizer.info.get("recipe") in RECIPES and "normalizer" in tokenizer.info:
        warnings += [*_lost_roles(tokenizer), *_damage(tokenizer, corpus)]
    return warnings


def text_left_out(tokenizer: Tokenizer) -> Iterator[Message]:
    """What the tokenizer did not learn from, which its size does not show."""
    info = tokenizer.info
    if info.get("dropped_share"):
        yield msg("recipes.dropped", share=info["dropped_share"])
    if info.get("used_share", 1) < 1:
        if sources := info.get("sources"):
            used = ", ".join(f"{source['name']} {source['weight']:.1%}" for source in sources)
            yield msg("recipes.mix_sampled", recipe=info["recipe"], used=used)
        else:
            yield msg("recipes.sampled", share=info["used_share"])


def _saturation(tokenizer: Tokenizer) -> Iterator[Message]:
    info, recipe = tokenizer.info, RECIPES.get(tokenizer.info.get("recipe", ""))
    if tokenizer.vocab_size < info.get("requested_size", 0):
        sizes = {"size": tokenizer.vocab_size, "requested": info["requested_size"]}
        if info.get("min_frequency", 0) > 1:
            yield msg("recipes.saturated_at_frequency", frequency=info["min_frequency"], **sizes)
        else:
            yield msg("recipes.saturated", **sizes)
    elif recipe and recipe.byte_level and tokenizer.vocab_size == 256 + len(info.get("special_tokens", ())):
        yield msg("recipes.no_room", size=tokenizer.vocab_size)


def _lost_roles(tokenizer: Tokenizer) -> Iterator[Message]:
    usual = RECIPES[tokenizer.info["recipe"]].defaults.special_tokens
    lost = [role for role in roles_of(usual) if tokenizer.role(role) is None]
    if lost and "like" not in tokenizer.info:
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
    """Passages from the first records of a part."""
    if part == "val" and corpus.holds_out:  # the held-out records are among "all"
        return
    with suppress(InputError):  # training never read the validation files, and a fault there is not its own
        for text in first_texts(corpus, part, max_chars):
            yield from _PASSAGE.findall(text)
