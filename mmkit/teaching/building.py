"""Builds the lesson's file from two vocabularies, their figures, and the scripts in page/."""

from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from mmkit import __version__, views
from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.figure_style import FONT
from mmkit.findings import Findings, joined
from mmkit.i18n import LANGUAGES, Language, Message, msg, words
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.model.config import MODELS, count_parameters
from mmkit.progress import Progress, silent
from mmkit.size.open_korean_curve import beside
from mmkit.size.study import SizeStudy, reference_point, size_study
from mmkit.size.sweep import curve_findings
from mmkit.store import pinned
from mmkit.store.outputs import guard_page
from mmkit.store.paths import without_path
from mmkit.store.workspace import Workspace
from mmkit.teaching import costs
from mmkit.teaching.portable import portable
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import (
    MINIMIND_FILES,
    TokenizerLike,
    borrowed_or_stand_in,
    is_minimind,
    is_stand_in,
    load_tokenizer,
)
from mmkit.tokenizer.prefix import truncated
from mmkit.tokenizer.saved import MINIMIND
from mmkit.views.walkthrough import EXAMPLES, player_data, record_training

LESSON_FILE = "lesson.html"
# The file is to stay under 3 MB. The rest of it takes 1 to 1.3 MB when our vocabulary has its largest size.
_MAX_BORROWED_CHARS = 1_600_000
_SAMPLE = Corpus()
# The first text is shorter than in the app, so that its bytes can be read from the back of a room.
_BPE_TEXTS = {name: text for name, (text, _) in EXAMPLES.items()} | {
    "syllables": "학교 학생 대학교 대학생 학교에"
}


@dataclass(frozen=True)
class Lesson:
    html: str
    findings: Findings


def write_lesson(
    out: str | PathLike[str],
    corpus: Corpus = _SAMPLE,
    borrowed: TokenizerLike | None = None,
    *,
    force: bool = False,
    progress: Progress = silent,
) -> tuple[Path, Findings]:
    """Write the lesson to the file `out`. A borrowed tokenizer that it cannot run exactly is refused."""
    workspace = Workspace()
    tokenizer, why_not = borrowed_or_stand_in(borrowed, workspace, progress)
    output = guard_page(out, inputs=[corpus, tokenizer], force=force)
    output.write(_build(corpus, tokenizer, _runnable(tokenizer), workspace, progress).encode())
    study = size_study(corpus, workspace=workspace)
    stand_in = [why_not, msg("lesson.stand_in")] if why_not else []
    learnt = curve_findings(study.tokenizer, study.curve.training_share)
    return output.path, joined(stand_in, learnt, output.findings)


def lesson_of(
    corpus: Corpus, borrowed: Tokenizer, workspace: Workspace, progress: Progress = silent
) -> Lesson:
    """The lesson of an export or of the app, where `borrowed` was chosen for other work too.

    If the lesson cannot run it, MiniMind's tokenizer or the stand-in takes its place, and a finding says so.
    """
    try:
        bpe = _runnable(borrowed)
    except InputError as error:
        at_hand = pinned.on_disk(MINIMIND_FILES)
        other = load_tokenizer(MINIMIND, workspace=workspace) if at_hand else bytes_tokenizer()
        html = _build(corpus, other, portable(other), workspace, progress)
        reason = error.message.params["reason"]
        replaced = msg("lesson.replaced", name=without_path(borrowed.name), reason=reason, other=other.name)
        return Lesson(html, (replaced,))
    return Lesson(_build(corpus, borrowed, bpe, workspace, progress), ())


def _runnable(tokenizer: Tokenizer) -> dict[str, Any]:
    bpe = portable(tokenizer)
    if len(str(bpe)) > _MAX_BORROWED_CHARS:
        raise InputError("lesson.cannot_run", name=tokenizer.name, reason=msg("lesson.because_large"))
    return bpe


def _build(
    corpus: Corpus, borrowed: Tokenizer, bpe: dict[str, Any], workspace: Workspace, progress: Progress
) -> str:
    study = size_study(corpus, workspace=workspace, progress=progress)
    whole_size = study.curve.largest
    if not corpus.is_built_in and not corpus.keep_personal:
        study = _without_single_uses(study)
    curve, point = study.curve, reference_point(borrowed, corpus, workspace=workspace, progress=progress)
    stand_in = (msg("lesson.stand_in"),) if is_stand_in(borrowed) else ()
    name = MINIMIND if is_minimind(borrowed) else without_path(borrowed.name)
    title = "MiniMind" if name == MINIMIND else name.rpartition("/")[2]
    overlap = [msg("lesson.overlap", share=curve.training_share)] * (curve.training_share > MAX_OVERLAP)
    data = {
        "borrowed": {"name": name, "title": title, "rate": point.chars_per_token, "bpe": bpe},
        "ours": portable(study.tokenizer),
        "why": _why(borrowed, title),
        "models": [vars(model) for model in costs.real_models()],
        "sentences": costs.NTREX_SENTENCES,
        "recordings": {name: player_data(record_training(text)) for name, text in _BPE_TEXTS.items()},
        "curve": {
            "smallest": curve.smallest,
            "chars": curve.held_out.chars,
            # Each size's tokens as the change from the size before, which is mostly a single digit.
            "changes": np.diff(curve.held_out.tokens[curve.smallest :], prepend=0).tolist(),
            "ranOut": curve.ran_out,
            "isCut": curve.largest < whole_size,
            "beside": list(beside(curve).items()),
        },
        "networks": {
            name: {"perToken": count_parameters(config, 1).embedding, "body": config.body.parameters}
            for name, config in MODELS.items()
        },
        "texts": {
            language: _texts(language, corpus, borrowed, title, stand_in, overlap) for language in LANGUAGES
        },
    }
    return _page(data)


def _without_single_uses(study: SizeStudy) -> SizeStudy:
    """The study up to the first merge whose pair occurs only once in the training text.

    The merges from there on spell out every word of the corpus, names too, and the lesson is handed on.
    """
    curve = study.curve
    uses = -np.diff(curve.training.tokens[curve.smallest :])  # Each use of a merge saves one token.
    size = curve.smallest + int(np.argmax(np.append(uses, 0) < 2))
    held_out = replace(curve.held_out, tokens=curve.held_out.tokens[: size + 1])
    return SizeStudy(truncated(study.tokenizer, size), replace(curve, held_out=held_out))


def _why(borrowed: Tokenizer, title: str) -> dict[str, Any]:
    """The figures of step 2. The stand-in has no vocabulary to look into, so MiniMind's are shown for it."""
    if is_stand_in(borrowed):
        cost, scripts, title = costs.ntrex_cost(costs.real_models()[0]), costs.MINIMIND_SCRIPTS, "MiniMind"
    else:
        cost, scripts = costs.korean_cost(borrowed), costs.tokens_by_script(borrowed)
    return {"title": title, "scripts": scripts, **asdict(cost)}


def _texts(
    language: Language,
    corpus: Corpus,
    borrowed: Tokenizer,
    title: str,
    stand_in: Findings,
    overlap: list[Message],
) -> dict[str, Any]:
    """Every sentence of one language. A user's corpus is not named, since a file's name can be private."""
    own = "lesson.credit_minimind" if is_minimind(borrowed) or stand_in else "lesson.credit_borrowed"
    credits: list[Message | str] = [
        msg(own, name=title),
        msg("lesson.credit_ntrex", sentences=costs.NTREX_SENTENCES),
        *([msg("lab.credit_sample")] if corpus.is_built_in and corpus.name != open_korean.NAME else []),
        msg("lesson.credit_open_korean"),
        *(f"{one.name}: {one.credit}, {one.licence}, {one.url}" for one in open_korean.COLLECTIONS),
        msg("lesson.credit_lab", version=__version__),
    ]
    named = (
        msg("lesson.built_in_corpus", name=corpus.name) if corpus.is_built_in else msg("lesson.own_corpus")
    )
    examples = {name: msg(f"bpe.example_{name}").render(language) for name in EXAMPLES}
    return {area: views.script_words(area, language) for area in ("lesson", "split", "bpe")} | {
        "corpus": named.render(language),
        "examples": examples,
        "languages": {code: msg(f"parity.language_{code}").render(language) for code in costs.LANGUAGES},
        "standIn": "".join(message.render(language) for message in stand_in),
        "overlap": "".join(message.render(language) for message in overlap),
        "credits": [words(line, language) for line in credits],
    }


def _page(data: dict[str, Any]) -> str:
    folders = (Path(__file__).with_name("page"), Path(views.__file__).parent)
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(folders), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}

    def source(*names: str) -> str:
        paths = (folder / name for name in names for folder in folders)
        return "\n".join(path.read_text(encoding="utf-8") for path in paths if path.is_file())

    return templates.get_template("lesson.html").render(data=data, source=source, views=views, font=FONT)
