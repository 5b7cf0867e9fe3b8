"""The lab's steps: what is computed, and the seven files of figures that the report is based on."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.measure.metrics import Compression, Measurement, measure
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.model.config import MINIMIND3, SMALL, count_parameters
from mmkit.options import option
from mmkit.progress import Progress, silent
from mmkit.size.study import point_of, size_study
from mmkit.size.sweep import passed_over
from mmkit.size.tradeoff import Point, SizeCurve
from mmkit.store.atomic import json_bytes
from mmkit.store.paths import user_path, without_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import TokenizerLike, is_stand_in

VOCAB_SIZE = 1024
SWEEP_SIZES = (384, 512, VOCAB_SIZE)
CHAT_TEXT = "<|im_start|>user\n안녕<|im_end|>\n"
ROLES = ("bos", "eos", "pad")
MODELS = {
    "minimind3": MINIMIND3,
    "ours": replace(SMALL, vocab_size=VOCAB_SIZE),
    "ours_vocab6400": replace(SMALL, vocab_size=MINIMIND3.vocab_size),
}
BORROWED_FILES = ("minimind_vocab.json", "borrowed.json")
STEP_FILES = (
    *BORROWED_FILES,
    *("tokenizer.json", "chat_ids.json", "own.json", "sweep.json", "embed_share.json", "report.md"),
)


_PRIVATE_CORPUS = "own corpus"


@dataclass(frozen=True)
class LabOptions:
    """The options of an export and of a handout."""

    borrowed: TokenizerLike | None = option(None, "Default: minimind.", metavar="TOK", parse=str)
    data: bool | None = option(
        None, "Copy the corpus to data/. Default: only a built-in corpus, or for a handout."
    )
    force: bool = option(False, "Replace files that this program did not write, or that were edited.")
    lesson: bool = option(
        True, "Add lesson.html, which holds the borrowed vocabulary and ours at every size."
    )


@dataclass(frozen=True, eq=False)
class Lab:
    """Everything that was computed for an export. `borrowed` and `curve` have names that are safe to hand on."""

    corpus: Corpus
    borrowed: Tokenizer
    ours: Tokenizer
    borrowed_measured: Measurement
    ours_measured: Measurement
    curve: SizeCurve
    is_private: bool  # whether the corpus is the user's own and stays out of the export
    borrowed_path: str | None  # where the borrowed tokenizer lies, if it was given as a path

    @property
    def corpus_name(self) -> str:
        """File names can be as private as the text: a saved chat is often named after the other person."""
        return _PRIVATE_CORPUS if self.is_private else self.corpus.name

    @property
    def stand_in(self) -> bool:
        return is_stand_in(self.borrowed)

    @property
    def reference(self) -> Point:
        return point_of(self.borrowed, self.borrowed_measured)

    def tokens_at(self, size: int) -> int:
        """The validation tokens at a size. If pairs ran out before it, the largest size reached counts."""
        return int(self.curve.held_out.tokens[min(size, self.curve.largest)])


def run_lab(
    corpus: Corpus,
    borrowed: Tokenizer,
    workspace: Workspace,
    progress: Progress = silent,
    *,
    with_data: bool = False,
) -> Lab:
    study = size_study(corpus, workspace=workspace, progress=progress)
    ours = study.tokenizer_at(min(VOCAB_SIZE, study.curve.largest), corpus)
    ours = ours.changed(info={**ours.info, "requested_size": VOCAB_SIZE})
    measured = [measure(tokenizer, corpus, progress=progress) for tokenizer in (borrowed, ours)]
    curve, is_private = study.curve, not (corpus.is_built_in or with_data)
    if is_private:
        curve = replace(
            curve, sources={f"source {n}": one for n, one in enumerate(curve.sources.values(), 1)}
        )
    name = without_path(borrowed.name)
    path = (
        str(user_path(borrowed.name).absolute())
        if name != borrowed.name or user_path(name).exists()
        else None
    )
    return Lab(corpus, borrowed.changed(name=name), ours, measured[0], measured[1], curve, is_private, path)


def vocab_facts(tokenizer: Tokenizer) -> dict[str, Any]:
    return {
        "vocab_size": tokenizer.vocab_size,
        **{role: tokenizer.role(role) for role in ROLES},
        **{f"{role}_id": tokenizer.role_id(role) for role in ROLES},
    }


def compression_facts(found: Compression) -> dict[str, Any]:
    return {key: getattr(found, key) for key in ("tokens", "chars_per_token", "bytes_per_token")}


def embed_share() -> dict[str, dict[str, Any]]:
    return {name: asdict(count_parameters(config)) for name, config in MODELS.items()}


def step_files(lab: Lab) -> dict[str, bytes]:
    """Steps 1 to 7. The stand-in's figures are not MiniMind's, so its two files are left out."""
    files = {
        "minimind_vocab.json": json_bytes(vocab_facts(lab.borrowed)),
        "borrowed.json": json_bytes(compression_facts(lab.borrowed_measured)),
        "tokenizer.json": lab.ours.source.encode(),
        "chat_ids.json": json_bytes({"text": CHAT_TEXT, "ids": lab.ours.encode(CHAT_TEXT)}),
        "own.json": json_bytes(compression_facts(lab.ours_measured)),
        "sweep.json": json_bytes(
            {size: lab.ours_measured.chars / lab.tokens_at(size) for size in SWEEP_SIZES}
        ),
        "embed_share.json": json_bytes(embed_share()),
    }
    return {name: content for name, content in files.items() if not (lab.stand_in and name in BORROWED_FILES)}


def lab_findings(lab: Lab) -> list[Message]:
    """The ways in which this run differs from the usual lab."""
    no_roles = [role for role in ROLES if lab.borrowed.role(role) is None]
    overlap, identifiers = lab.ours_measured.training_share, passed_over(lab.ours)
    cases = (
        (identifiers, msg("report.passed_over", count=identifiers)),
        (lab.stand_in, msg("lab.stand_in")),
        (no_roles, msg("lab.no_roles", name=lab.borrowed.name, roles=", ".join(no_roles))),
        (lab.ours.vocab_size < VOCAB_SIZE, msg("report.ran_out", size=lab.ours.vocab_size, asked=VOCAB_SIZE)),
        (overlap > MAX_OVERLAP, msg("report.overlap", share=overlap)),
        (lab.borrowed_measured.training_share > MAX_OVERLAP, msg("report.borrowed_seen")),
        (lab.corpus.mix, msg("lab.mixed")),
    )
    return [message for applies, message in cases if applies]
