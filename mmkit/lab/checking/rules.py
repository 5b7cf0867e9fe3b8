"""Checks each of the eight artifacts, and names the common mistake that explains a wrong one."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from mmkit.corpus.decoding import detect_encoding
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab import steps
from mmkit.lab.checking.inputs import SubmissionInputs
from mmkit.lab.checking.prose import Side, figure_findings, section_findings
from mmkit.lab.checking.reference import (
    Json,
    NotCheckable,
    Reference,
    differences,
    is_number,
    merges_of,
    same,
)
from mmkit.lab.manifest import MANIFEST, ExportManifest
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, SPECIAL_TOKENS, bytes_tokenizer, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import parse_tokenizer

Mistakes = Iterator[Message]

_MAX_STAGES = 4
_LENGTHENING_STAGES = {"Replace", "Prepend", "Precompiled", "Split"}
_Counts = dict[str, Any]  # "embedding", "total" and "share"

_SHARE = re.compile(r"share|ratio|frac|prop|percent|pct|%|비중|비율")
_EMBEDDING = re.compile(r"emb|임베딩")
_TOTAL = re.compile(r"total|all|전체|총")
_NEITHER = re.compile(r"non|without|except|excl|other|rest|dim|hidden|untied|제외|비임베딩|차원")


@dataclass(frozen=True, eq=False)
class Answers:
    """The files of one submission, beside the right values."""

    contents: Mapping[str, bytes]
    manifest: ExportManifest | None
    has_fixed_models: bool
    reference: Reference

    @cached_property
    def parsed(self) -> Tokenizer | InputError:
        try:
            return parse_tokenizer("tokenizer.json", self.contents.get("tokenizer.json", b""))
        except InputError as error:
            return error

    @cached_property
    def right(self) -> Tokenizer:
        """The right tokenizer for this submission. A corpus with personal identifiers has two, and either passes."""
        usual, plain = self.reference.usual, self.reference.plain
        if isinstance(self.parsed, Tokenizer):
            for candidate in (usual, plain):
                if merges_of(self.parsed) == merges_of(candidate):
                    return candidate
        return usual if self.manifest and not self.manifest.settings.corpus.keep_personal else plain

    @property
    def tokenizer(self) -> Tokenizer:
        """The student's own. Later steps are judged by it, so that a mistake in training counts once."""
        if isinstance(self.parsed, InputError) or not _is_safe_to_run(self.parsed):
            raise NotCheckable("check.no_tokenizer")
        return self.parsed


def _stages(stage: Json | None) -> list[Json]:
    """The parts of a normaliser, pre-tokenizer or decoder, with nested Sequences flattened."""
    if not stage or stage.get("type") != "Sequence":
        return [stage] if stage else []
    inner = stage.get("normalizers") or stage.get("pretokenizers") or stage.get("decoders") or []
    return [part for one in inner for part in _stages(one)]


def _is_safe_to_run(tokenizer: Tokenizer) -> bool:
    """False if the file has a stage that could run a slow regular expression or blow up the text's length."""
    stages = [*_stages(tokenizer.spec.get("normalizer")), *_stages(tokenizer.spec.get("pre_tokenizer"))]
    return len(stages) <= _MAX_STAGES and _LENGTHENING_STAGES.isdisjoint(
        stage.get("type") for stage in stages
    )


def _vocab(answers: Answers, given: Json) -> Mistakes:
    yield from differences(given, steps.vocab_facts(answers.reference.borrowed))


def _compression(reference: Reference, tokenizer: Tokenizer, given: Json) -> Mistakes:
    right, rate = reference.figures(tokenizer), given.get("chars_per_token")
    if is_number(rate) and not same(rate, right["chars_per_token"]):
        if same(rate, right["bytes_per_token"]):
            yield msg("check.bytes_for_chars")
        elif given.get("tokens") in [right["tokens"] + added * reference.records for added in (1, 2)]:
            yield msg("check.specials_counted")
        elif given.get("tokens") == right["tokens"] and same(rate, reference.mean_of_ratios(tokenizer)):
            yield msg("check.mean_of_ratios")
        elif same(rate, reference.figures(tokenizer, "train")["chars_per_token"]):
            yield msg("check.measured_on_training")
    yield from differences(given, right)


def _own(answers: Answers, given: Json) -> Mistakes:
    try:
        tokenizer = answers.tokenizer
    except NotCheckable:
        # No figure can be recomputed, but one that is missing is wrong whatever the tokenizer.
        right = answers.reference.figures(answers.right)
        yield from differences(given, {key: right[key] for key in right if key not in given})
        raise
    yield from _compression(answers.reference, tokenizer, given)


def _tokenizer(answers: Answers, _: Json) -> Mistakes:
    theirs, right = answers.parsed, answers.right
    if isinstance(theirs, InputError):
        yield theirs.message
        return
    spec, vocab = theirs.spec, theirs.backend.get_vocab()
    pre_tokenizers = [
        (stage.get("type"), bool(stage.get("add_prefix_space")), stage.get("use_regex", True))
        for stage in _stages(spec.get("pre_tokenizer"))
    ]
    ids = [vocab.get(token) for token in SPECIAL_TOKENS]
    added = {token.get("content") for token in spec.get("added_tokens") or ()}
    absent = sum(char not in vocab for char in stored_form(BYTES_IN_ID_ORDER))
    mistakes = (
        ("merges" not in spec["model"], msg("check.not_bpe")),
        (ids != [0, 1, 2] or not added.issuperset(SPECIAL_TOKENS), msg("check.specials_left_out", ids=ids)),
        (pre_tokenizers != [("ByteLevel", False, True)], msg("check.pre_tokenizer")),
        (
            [stage.get("type") for stage in _stages(spec.get("decoder"))] != ["ByteLevel"],
            msg("check.decoder"),
        ),
        (_stages(spec.get("normalizer")), msg("check.normalizer")),
        (absent, msg("check.alphabet", absent=absent)),
    )
    if found := [message for applies, message in mistakes if applies]:
        yield from found
    elif theirs.vocab_size != right.vocab_size:
        yield msg("check.differs", key="vocab_size", given=theirs.vocab_size, right=right.vocab_size)
    elif merges_of(theirs) != merges_of(right):
        leaked = merges_of(theirs) in answers.reference.leaked_merges
        yield msg("check.trained_on_validation" if leaked else "check.other_merges")


def _chat(answers: Answers, given: Json) -> Mistakes:
    ids = given.get("ids")
    if isinstance(ids, list) and (ids[:1] != [1] or ids.count(2) != 1):
        yield msg("check.chat_specials")
    yield from differences(given, {"text": steps.CHAT_TEXT})
    yield from differences(given, {"ids": answers.tokenizer.encode(steps.CHAT_TEXT)})


def _sweep(answers: Answers, given: Json) -> Mistakes:
    reference = answers.reference
    if found := differences(given, reference.sweep(answers.right)):
        if not differences(given, reference.sweep(answers.right, "train")):
            yield msg("check.measured_on_training")
        with suppress(InputError):
            own = reference.figures(answers.tokenizer)
            largest = given.get(str(steps.VOCAB_SIZE))
            if own != reference.figures(answers.right) and same(largest, own["chars_per_token"]):
                yield msg("check.follows_tokenizer")
        yield from found


def _report(answers: Answers, text: str) -> Mistakes:
    yield from section_findings(text)
    reference, own = answers.reference, answers.right
    stand_in = answers.manifest and answers.manifest.inputs.borrowed.stand_in
    with suppress(InputError):  # a tokenizer that is missing or cannot encode has already cost its own step
        reference.figures(answers.tokenizer)
        own = answers.tokenizer
    sides: dict[Side, Tokenizer] = {
        "borrowed": bytes_tokenizer() if stand_in else reference.borrowed,
        "own": own,
    }
    rates = {side: [reference.figures(tokenizer)["chars_per_token"]] for side, tokenizer in sides.items()}
    recomputed = [values[0] for values in rates.values()]
    # The report may repeat a wrong figure from step 2 or 5, so that a mistake in measuring counts once.
    for side, values in rates.items():
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            stated = json.loads(answers.contents[f"{side}.json"])["chars_per_token"]
            if is_number(stated) and not any(same(stated, value) for value in recomputed):
                values.append(stated)
    yield from figure_findings(text, rates)


RULES: dict[str, Callable[[Answers, Any], Mistakes]] = {
    "minimind_vocab.json": _vocab,
    "borrowed.json": lambda answers, given: _compression(
        answers.reference, answers.reference.borrowed, given
    ),
    "tokenizer.json": _tokenizer,
    "chat_ids.json": _chat,
    "own.json": _own,
    "sweep.json": _sweep,
    "embed_share.json": lambda answers, given: _embedding(given, is_fixed=answers.has_fixed_models),
    "report.md": _report,
}


@dataclass(frozen=True)
class StepCheck:
    file: str
    ok: bool | None  # None if the step could not be checked, because a tokenizer that it needs is missing
    findings: list[Message]


def check_steps(inputs: SubmissionInputs, reference: Reference) -> list[StepCheck]:
    """The eight steps, and then an export's manifest."""
    contents = {name: file.read(name) for name, file in inputs.work.artifacts.items()}
    answers = Answers(contents, inputs.manifest, inputs.has_fixed_models, reference)
    return [*(_check_step(answers, name) for name in RULES), *_check_manifest(inputs)]


def _check_step(answers: Answers, name: str) -> StepCheck:
    if name not in answers.contents:
        left_out = answers.manifest and name in answers.manifest.left_out
        return StepCheck(name, False, [msg("check.left_out" if left_out else "check.missing")])
    findings: list[Message] = []
    try:
        for finding in RULES[name](answers, _parsed(name, answers.contents[name])):
            findings.append(finding)
    except NotCheckable as reason:
        if not findings:
            return StepCheck(name, None, [reason.message])
    except InputError as error:
        findings.append(error.message)
    return StepCheck(name, not findings, findings)


def _parsed(name: str, content: bytes) -> object:
    try:
        text = content.decode(detect_encoding(content, name))
    except UnicodeError as error:
        raise InputError("check.unreadable", cause=error) from error
    if not name.endswith(".json"):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("check.not_json", cause=error) from error
    if not isinstance(value, dict):
        raise InputError("check.not_an_object")
    return value


def _check_manifest(inputs: SubmissionInputs) -> list[StepCheck]:
    if inputs.manifest_error:
        return [StepCheck(MANIFEST, False, [inputs.manifest_error.message])]
    if not inputs.manifest:
        return []
    # The eight files are judged by their content alone. Any other file may be missing, but not changed.
    findings = [
        msg("check.changed", name=name)
        for name, sha256 in inputs.manifest.outputs.items()
        if name not in RULES
        and (file := inputs.work.tree.files.get((*inputs.work.base, *name.split("/"))))
        and file.sha256() != sha256
    ]
    return [StepCheck(MANIFEST, not findings, findings)]


def _embedding(given: Mapping[str, Any], *, is_fixed: bool) -> Mistakes:
    """The three models have fixed keys, but a student may name each model's numbers freely."""
    right, models = steps.embed_share(), {}
    for name in right:
        if not (counts := _counts(given.get(name))):
            yield msg("check.no_counts", name=name)
            return
        models[name] = counts
    # Another course may size its small model differently, so `ours` must be SMALL only where that is fixed.
    for name in right if is_fixed else ["minimind3"]:
        if models[name]["total"] == right[name]["total"] + right[name]["embedding"]:
            yield msg("check.tied_twice", name=name)
        yield from differences(models[name], right[name], f"{name}.")
    if not is_fixed:
        yield from _arithmetic(models["ours"], models["ours_vocab6400"])


def _counts(model: object) -> _Counts | None:
    """Finds the three numbers by keys such as "embed_params". Failing that, the largest one is the total."""
    if not isinstance(model, dict):
        return None
    numbers = {key.lower(): value for key, value in model.items() if is_number(value) and value > 0}
    shares = [key for key in numbers if _SHARE.search(key)] or [key for key in numbers if numbers[key] % 1]
    sizes = {key: value for key, value in numbers.items() if key not in shares and not _NEITHER.search(key)}
    shares = [key for key in shares if not _NEITHER.search(key)]
    embeddings = [value for key, value in sizes.items() if _EMBEDDING.search(key)]
    totals = [value for key, value in sizes.items() if _TOTAL.search(key) and not _EMBEDDING.search(key)]
    with suppress(ValueError, IndexError):  # one of the three is missing
        total = sizes.get("total") or max(totals or sizes.values())
        embedding = sizes.get("embedding") or max(embeddings or [n for n in sizes.values() if n < total])
        share = numbers.get("share") or _as_fraction(numbers[shares[0]])
        return {"embedding": embedding, "total": total, "share": share}
    return None


def _as_fraction(share: float) -> float:
    """A share above 1 is a percentage. Decimal division keeps the digits as the student wrote them."""
    return float(Decimal(repr(share)) / 100) if share > 1 else share


def _arithmetic(small: _Counts, large: _Counts) -> Iterator[Message]:
    for name, counts in (("ours", small), ("ours_vocab6400", large)):
        yield from differences(counts, {"share": counts["embedding"] / counts["total"]}, f"{name}.")
    hidden, rest = divmod(large["embedding"], steps.MODELS["ours_vocab6400"].vocab_size)
    grown, total_grown = large["embedding"] - small["embedding"], large["total"] - small["total"]
    twice = [
        name
        for name, counts in (("ours", small), ("ours_vocab6400", large))
        if (right := steps.embed_share()[name])["total"] + right["embedding"] == counts["total"]
    ]
    if twice or (grown > 0 and total_grown == 2 * grown):
        yield msg("check.tied_twice", name=twice[0] if twice else "ours")
    elif rest or small["embedding"] % hidden or grown <= 0 or small["total"] <= small["embedding"]:
        yield msg("check.embedding_shape")
    elif total_grown != grown:
        yield msg("check.growth", embedding=grown, total=total_grown)
