"""What the command, the API and the page report about a tokenizer that has just been trained or extended."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.measure.curve import tokens_by_size, usage
from mmkit.measure.damage import Damage, find_damage
from mmkit.measure.doctor import doctor
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.progress import Progress, silent
from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.stretches import stretches
from mmkit.training.counting.count_files import first_texts, separate
from mmkit.training.recipes.added import roles_of
from mmkit.training.recipes.table import NORMALIZERS, RECIPES
from mmkit.training.train import text_left_out

# How much of each part is searched for an example, so that the search takes a few seconds at most.
_NORMALISED_CHARS = 8_000_000
_ENCODED_CHARS = 500_000
_MEASURED_CHARS = 500_000  # Only the start of each source is measured, which takes under a second.
# The search encodes hundreds of texts at once, so it is given short passages, cut at a space where there is one.
_PASSAGE = re.compile(r"(.{1,150}\S{0,50}) ?", re.DOTALL)


def training_findings(tokenizer: Tokenizer, corpus: Corpus) -> Findings:
    """Where the tokenizer fell short of the request, what it did not learn from, and how it damages text."""
    findings = [*_saturation(tokenizer), *text_left_out(tokenizer)]
    if tokenizer.info.get("recipe") in RECIPES and "normalizer" in tokenizer.info:
        findings += [*_lost_roles(tokenizer), *_damage(tokenizer, corpus)]
    return tuple(findings)


@dataclass(frozen=True)
class ExtensionCurve:
    chars_per_token: list[float]  # by the number of tokens added, from 0; empty without validation text
    findings: Findings = ()


def extension_curve(extended: Tokenizer, corpus: Corpus, *, progress: Progress = silent) -> ExtensionCurve:
    """Validation chars/token for every number of added tokens. A smaller extension is the start of this one."""
    base_size = extended.info.get("base_size")
    if not isinstance(base_size, int):
        raise InputError("extend.not_an_extension", name=extended.name)
    if not (validation := _validation(corpus)):
        return ExtensionCurve([])
    used = usage(extended, validation, "val", progress)
    tokens = tokens_by_size(extended, used.total_counts)[base_size:]
    overlap = msg("extend.curve_on_training_text", share=used.training_share)
    findings = (overlap,) if used.training_share > MAX_OVERLAP else ()
    return ExtensionCurve((sum(used.chars.values()) / tokens.clip(1)).tolist(), findings)


def source_rows(tokenizer: Tokenizer, corpus: Corpus) -> list[dict[str, Any]]:
    """For each source of a mix: its share, size and weight, and chars/token on its training text."""
    if not corpus.mix:
        return []
    rows = zip(tokenizer.info["sources"], corpus.mixed_sources().values(), strict=True)
    return [row | {"training_chars_per_token": _rate(tokenizer, source)} for row, source in rows]


def validation_rates(tokenizer: Tokenizer, corpus: Corpus, progress: Progress = silent) -> dict[str, float]:
    """Chars/token on each source of a mix's validation text."""
    from mmkit.measure.metrics import measure  # It loads Arrow, which training otherwise does without.

    if not corpus.mix or not (validation := _validation(corpus)):
        return {}
    measured = measure(tokenizer, validation, progress=progress).by_source
    return {name: source.chars_per_token for name, source in measured.items()}


def _validation(corpus: Corpus) -> Corpus | None:
    """The corpus to measure on, or None if nothing was held out: it is too small, or has only count files."""
    if "val" not in corpus.parts:
        return None
    if not corpus.holds_out:
        return corpus
    text = separate(corpus, "train")[0]
    return text if text and any(_texts(text, "val", 1)) else None


def _rate(tokenizer: Tokenizer, source: Corpus) -> float | None:
    """None for a file of word counts, which holds no text to measure."""
    chars = tokens = 0
    for text in first_texts(source, "train", _MEASURED_CHARS):
        chars += len(text)
        tokens += sum(len(tokenizer.encode(part)) for part in stretches(text, tokenizer.encode))
    return chars / tokens if tokens else None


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
    usual = RECIPES[tokenizer.info["recipe"]].special_tokens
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
        texts = chain(_texts(corpus, "train", _NORMALISED_CHARS), _texts(corpus, "val", _NORMALISED_CHARS))
        if found := find_damage(alone, (text for text in texts if normalizer.normalize_str(text) != text)):
            yield msg("recipes.normalizer_damages", name=option, example=found)
        else:
            yield msg("recipes.normalizer_may_damage", name=option, example=_stock_example(alone))
    if not RECIPES[tokenizer.info["recipe"]].byte_level:
        # Unknown characters show in the text that was held out.
        texts = chain(_texts(corpus, "val", _ENCODED_CHARS), _texts(corpus, "train", _ENCODED_CHARS))
        if found := find_damage(tokenizer, map(normalizer.normalize_str, texts) if normalizer else texts):
            yield msg("recipes.wordpiece_damages", example=found)
        else:
            yield msg("recipes.wordpiece_may_damage", example=_stock_example(tokenizer))


def _stock_example(tokenizer: Tokenizer) -> Damage:
    return next(Damage(finding.before, finding.after) for finding in doctor(tokenizer) if not finding.ok)


def _texts(corpus: Corpus, part: Part, max_chars: int) -> Iterator[str]:
    """Passages from the first records of a part."""
    with suppress(InputError):  # A missing or broken validation part must not cost the user the training.
        for text in first_texts(corpus, part, max_chars):
            yield from _PASSAGE.findall(text)
