"""What makes each of the eight artifacts right, and which classic mistake explains one that is not."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab import steps
from mmkit.lab.report import SECTION_TITLES
from mmkit.measure.curve import usage
from mmkit.measure.metrics import compression
from mmkit.progress import Progress
from mmkit.size.interface import series
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, SPECIAL_TOKENS, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import parse_tokenizer
from mmkit.tokenizer.load import TokenizerLike, load_tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND
from mmkit.training.train import train

Findings = Iterator[Message]
Json = Mapping[str, Any]


class NotCheckable(InputError):
    """A step needs a tokenizer that cannot be had."""


@dataclass(eq=False)
class Submission:
    folder: Path
    manifest: Json
    corpus: Corpus
    borrowed_ref: TokenizerLike | None
    workspace: Workspace
    progress: Progress

    def __post_init__(self) -> None:
        self._borrowed: Tokenizer | InputError
        recorded = self.manifest.get("inputs", {}).get("borrowed", {})
        named = recorded.get("name", MINIMIND) if not recorded.get("stand_in") else MINIMIND
        try:
            self._borrowed = load_tokenizer(self.borrowed_ref or str(named), workspace=self.workspace)
        except InputError as error:
            if self.borrowed_ref:
                raise
            self._borrowed = error
        else:
            if (
                not self.borrowed_ref
                and named != MINIMIND
                and self._borrowed.sha256 != recorded.get("sha256")
            ):
                self._borrowed = InputError("check.other_borrowed", name=named)

    @property
    def borrowed(self) -> Tokenizer:
        if isinstance(self._borrowed, InputError):
            raise NotCheckable("check.no_borrowed", cause=self._borrowed.message)
        return self._borrowed

    @cached_property
    def theirs(self) -> Tokenizer:
        """The folder's own tokenizer.json. Later steps are judged by it, so one mistake counts once."""
        try:
            return parse_tokenizer("tokenizer.json", (self.folder / "tokenizer.json").read_bytes())
        except (InputError, OSError) as error:
            raise NotCheckable("check.no_tokenizer") from error

    @cached_property
    def right(self) -> Tokenizer:
        return self.trained(self.corpus, "train")

    def trained(self, corpus: Corpus, part: Part) -> Tokenizer:
        options: dict[str, Any] = {"workspace": self.workspace, "progress": self.progress}
        return train(steps.VOCAB_SIZE, corpus, part=part, may_drop=False, **options)

    def facts(self, tokenizer: Tokenizer, part: Part = "val") -> Json:
        return steps.compression_facts(compression(tokenizer, self.corpus, part=part, progress=self.progress))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _same(given: Any, right: Any) -> bool:
    """A ratio may be rounded to three decimals or more."""
    if not isinstance(right, float):
        return bool(given == right)
    roundings = (right, *(round(right, digits) for digits in range(3, 10)))
    return _is_number(given) and any(math.isclose(given, value, rel_tol=1e-9) for value in roundings)


def _differences(given: Json, right: Json, prefix: str = "") -> list[Message]:
    return [
        msg("check.differs", key=prefix + key, given=repr(given[key])[:80], right=repr(value))
        if key in given
        else msg("check.no_key", key=prefix + key)
        for key, value in right.items()
        if key not in given or not _same(given[key], value)
    ]


def _vocab(lab: Submission, given: Json) -> Findings:
    yield from _differences(given, steps.vocab_facts(lab.borrowed))


def _compression(lab: Submission, tokenizer: Tokenizer, given: Json) -> Findings:
    right = lab.facts(tokenizer)
    if not _same(given.get("chars_per_token"), right["chars_per_token"]):
        yield from _how_mismeasured(lab, tokenizer, given, right)
    yield from _differences(given, right)


def _how_mismeasured(lab: Submission, tokenizer: Tokenizer, given: Json, right: Json) -> Findings:
    rate, texts = given.get("chars_per_token"), lab.corpus.texts
    if _same(rate, lab.facts(tokenizer, "train")["chars_per_token"]):
        yield msg("check.measured_on_training")
    elif _same(rate, right["bytes_per_token"]):
        yield msg("check.bytes_for_chars")
    elif _same(rate, fmean(len(text) / max(len(tokenizer.encode(text)), 1) for text in texts("val"))):
        yield msg("check.mean_of_ratios")
    elif given.get("tokens") in [right["tokens"] + n * sum(1 for _ in texts("val")) for n in (1, 2)]:
        yield msg("check.specials_counted")


def _merges(tokenizer: Tokenizer) -> list[list[str]]:
    merges = tokenizer.spec["model"].get("merges", [])
    return [merge.split(" ") if isinstance(merge, str) else merge for merge in merges]


def _tokenizer(lab: Submission, spec: Json) -> Findings:
    try:
        theirs = parse_tokenizer("tokenizer.json", (lab.folder / "tokenizer.json").read_bytes())
    except InputError as error:
        yield error.message
        return
    cutter, vocab = spec.get("pre_tokenizer") or {}, theirs.backend.get_vocab()
    ids = [vocab.get(token) for token in SPECIAL_TOKENS]
    added = {token.get("content") for token in spec.get("added_tokens") or ()}
    absent = sum(char not in vocab for char in stored_form(BYTES_IN_ID_ORDER))
    faults = (
        ("merges" not in spec["model"], msg("check.not_bpe")),
        (ids != [0, 1, 2] or not added.issuperset(SPECIAL_TOKENS), msg("check.specials_left_out", ids=ids)),
        (cutter.get("type") != "ByteLevel" or cutter.get("add_prefix_space"), msg("check.pre_tokenizer")),
        ((spec.get("decoder") or {}).get("type") != "ByteLevel", msg("check.decoder")),
        (spec.get("normalizer"), msg("check.normalizer")),
        (absent, msg("check.alphabet", absent=absent)),
    )
    if found := [message for applies, message in faults if applies]:
        yield from found
    elif theirs.vocab_size != lab.right.vocab_size:
        yield msg("check.differs", key="vocab_size", given=theirs.vocab_size, right=lab.right.vocab_size)
    elif _merges(theirs) != _merges(lab.right):
        files = tuple(dict.fromkeys(map(str, (*lab.corpus.files("train"), *lab.corpus.files("val")))))
        both = replace(lab.corpus, name="both", train=files, val=())
        leaked = _merges(theirs) in (
            _merges(lab.trained(lab.corpus, "val")),
            _merges(lab.trained(both, "all")),
        )
        yield msg("check.trained_on_validation" if leaked else "check.other_merges")


def _chat(lab: Submission, given: Json) -> Findings:
    ids = given.get("ids")
    if isinstance(ids, list) and (ids[:1] != [1] or ids.count(2) != 1):
        yield msg("check.chat_specials")
    yield from _differences(given, {"text": steps.CHAT_TEXT, "ids": lab.theirs.encode(steps.CHAT_TEXT)})


def _sweep(lab: Submission, given: Json) -> Findings:
    def rates(part: Part) -> dict[str, float]:
        curve = series(lab.right, usage(lab.right, lab.corpus, part, lab.progress)).chars_per_token
        return {str(size): float(curve[min(size, lab.right.vocab_size)]) for size in steps.SWEEP_SIZES}

    if differences := _differences(given, rates("val")):
        if not _differences(given, rates("train")):
            yield msg("check.measured_on_training")
        with suppress(NotCheckable):
            own = lab.facts(lab.theirs)
            if own != lab.facts(lab.right) and _same(
                given.get(str(steps.VOCAB_SIZE)), own["chars_per_token"]
            ):
                yield msg("check.follows_tokenizer")
        yield from differences


def _embed_share(lab: Submission, given: Json) -> Findings:
    right = steps.embed_share()
    for name in right:
        counts = given.get(name)
        if not isinstance(counts, dict) or not all(
            _is_number(counts.get(k)) and counts[k] > 0 for k in right[name]
        ):
            yield msg("check.no_counts", name=name)
            return
    # Another course may size its small model differently, so only an export's `ours` must be SMALL.
    for name in right if lab.manifest else ["minimind3"]:
        if given[name]["total"] == right[name]["total"] + right[name]["embedding"]:
            yield msg("check.tied_twice", name=name)
        yield from _differences(given[name], right[name], f"{name}.")
    if not lab.manifest:
        yield from _foreign_model(given["ours"], given["ours_vocab6400"])


def _foreign_model(small: Json, large: Json) -> Findings:
    for name, counts in (("ours", small), ("ours_vocab6400", large)):
        yield from _differences(counts, {"share": counts["embedding"] / counts["total"]}, f"{name}.")
    hidden, rest = divmod(large["embedding"], steps.MODELS["ours_vocab6400"].vocab_size)
    grown, total_grown = large["embedding"] - small["embedding"], large["total"] - small["total"]
    if rest or small["embedding"] % hidden or grown <= 0 or small["total"] <= small["embedding"]:
        yield msg("check.embedding_shape")
    elif total_grown == 2 * grown:
        yield msg("check.tied_twice", name="ours")
    elif total_grown != grown:
        yield msg("check.growth", embedding=grown, total=total_grown)


def _report(lab: Submission, text: str) -> Findings:
    headings = {" ".join(line.split()) for line in text.splitlines()}
    for title in SECTION_TITLES:
        if f"## {title.render('ko')}" not in headings:
            yield msg("check.no_section", title=title.render("ko"))
    stand_in = lab.manifest.get("inputs", {}).get("borrowed", {}).get("stand_in")
    borrowed = load_tokenizer(BYTES) if stand_in else lab.borrowed
    for name, tokenizer in (("borrowed.json", borrowed), ("own.json", lab.theirs)):
        if (figure := f"{lab.facts(tokenizer)['chars_per_token']:.4f}") not in text:
            yield msg("check.no_figure", figure=figure, name=name)
    percent = 100 * _stated_share(lab)
    written = re.findall(r"(\d+(?:\.(\d+))?)\s*(?:%|퍼센트)", text)
    if not any(f"{percent:.{len(decimals)}f}" == number for number, decimals in written):
        yield msg("check.no_percentage", percent=percent)


def _stated_share(lab: Submission) -> float:
    """The share at 6,400 that the report should repeat: the folder's own, if it gives one."""
    try:
        return float(json.loads((lab.folder / "embed_share.json").read_bytes())["ours_vocab6400"]["share"])
    except (OSError, ValueError, KeyError, TypeError):
        return float(steps.embed_share()["ours_vocab6400"]["share"])


CHECKS: dict[str, Callable[[Submission, Any], Findings]] = {
    "minimind_vocab.json": _vocab,
    "borrowed.json": lambda lab, given: _compression(lab, lab.borrowed, given),
    "tokenizer.json": _tokenizer,
    "chat_ids.json": _chat,
    "own.json": lambda lab, given: _compression(lab, lab.theirs, given),
    "sweep.json": _sweep,
    "embed_share.json": _embed_share,
    "report.md": _report,
}
