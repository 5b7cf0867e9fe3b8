"""The handout: the task, the corpus and the borrowed tokenizer that a student starts from, with no answers."""

from dataclasses import dataclass
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import LANGUAGES, msg
from mmkit.lab import steps
from mmkit.lab.data import DATA_FILES, write_data
from mmkit.lab.report import SECTION_TITLES, TEMPLATES
from mmkit.lab.written import Written, checksums_of, keep_edited, replaceable, write_files
from mmkit.progress import Progress, silent
from mmkit.store.atomic import json_bytes, sha256_of, staged_folder
from mmkit.store.json_files import read_json
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import TokenizerLike, is_minimind

RECORD, FORMAT_VERSION = "handout.json", 1
BORROWED_FOLDER = "borrowed"
_SAMPLE = Corpus()


@dataclass(frozen=True)
class _Record:
    outputs: dict[str, str]  # SHA-256 by file


def write_handout(
    out: str | Path,
    corpus: Corpus = _SAMPLE,
    *,
    borrowed: TokenizerLike | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Written:
    folder = user_path(out)
    if corpus.mix:
        raise InputError("lab.handout_mix")
    if answer := next((name for name in steps.STEP_FILES if (folder / name).is_file()), None):
        raise InputError("lab.handout_answers", path=folder / answer)
    with staged_folder(folder, lambda old: replaceable(old, listed_outputs(old), RECORD, corpus)) as staged:
        tokenizer, why_not = steps.borrowed_or_stand_in(borrowed, workspace or Workspace(), progress)
        warnings = [why_not] if why_not else []
        if steps.is_stand_in(tokenizer):
            warnings.append(msg("lab.handout_stand_in"))
        elif tokenizer.trained_here and tokenizer.info.get("corpus") == corpus.name:
            warnings.append(msg("lab.handout_gives_merges", name=tokenizer.name))
        write_files(staged, _task_files(tokenizer) | _borrowed_files(tokenizer))
        write_data(corpus, staged, progress)
        outputs = checksums_of(staged)
        write_files(staged, {RECORD: json_bytes({"format_version": FORMAT_VERSION, "outputs": outputs})})
        checksums = outputs | {RECORD: sha256_of(staged / RECORD)}
        warnings += keep_edited(folder, listed_outputs(folder), staged)
    return Written(folder, checksums, msg("lab.handout_headline"), warnings)


def listed_outputs(folder: Path) -> dict[str, str]:
    """The files of the handout in `folder` with their checksums, or nothing for any other folder."""
    path = folder / RECORD
    return read_json(path, _Record, versions=(FORMAT_VERSION,)).outputs if path.is_file() else {}


def _task_files(borrowed: Tokenizer) -> dict[str, bytes]:
    terms = {
        "is_minimind": is_minimind(borrowed),
        "borrowed": BORROWED_FOLDER,
        "data": DATA_FILES,
        "size": steps.VOCAB_SIZE,
        "sizes": steps.SWEEP_SIZES,
        "special_tokens": SPECIAL_TOKENS,
        "chat": steps.CHAT_TEXT.replace("\n", r"\n"),
        "models": steps.MODELS,
        "titles": [title.render("ko") for title in SECTION_TITLES],
    }
    return {
        f"TASK.{language}.md": TEMPLATES.get_template(f"task.{language}.md").render(terms).encode()
        for language in LANGUAGES
    }


def _borrowed_files(borrowed: Tokenizer) -> dict[str, bytes]:
    """The vocabulary and its three roles. Any other setting could name the teacher's files."""
    roles = {f"{role}_token": token for role in steps.ROLES if (token := borrowed.role(role))}
    return {
        f"{BORROWED_FOLDER}/tokenizer.json": borrowed.source.encode(),
        f"{BORROWED_FOLDER}/tokenizer_config.json": json_bytes(
            {"tokenizer_class": "PreTrainedTokenizerFast", **roles}
        ),
    }
