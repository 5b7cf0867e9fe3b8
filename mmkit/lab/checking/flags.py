"""What a teacher may want to look into: work that this product exported, and reports that are nearly the same.

Honest reports share the task's headings, tables and numbers, so only their prose is compared. It is cut into
shingles, which are runs of a few letters. The thresholds are judgements, not measurements.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from mmkit.corpus.decoding import detect_encoding
from mmkit.errors import InputError
from mmkit.i18n import LANGUAGES, catalogue
from mmkit.lab.checking.inputs import SubmissionInputs
from mmkit.lab.checking.submissions import File, Work
from mmkit.lab.export import SCRIPTS
from mmkit.lab.handout import task_text

Shingles = frozenset[int]  # their hashes, which take less memory in a large class

_SHINGLE_LETTERS = 5  # about two Korean words, so that a shared term alone is no match
_MIN_SHINGLES = 40  # Two or three short sentences that state the figures can be the same by chance.
_SAME_SHARE = 0.7  # of the shorter report; changing one word in ten leaves more than this
_EXPORTED_SHARE = 0.5
_TEMPLATE_REPORTS = (
    8  # With this many different reports, what most of them share is the course's own template.
)
_MAX_CHARS = 20_000
_NOT_PROSE = re.compile(r"^ *```(?s:.*?)^ *```|^ *[#|].*|\{[^{}\n]*\}", re.MULTILINE)


def report_shingles(work: Work) -> Shingles:
    """The prose of report.md, without what the task says. It is empty if there is too little to compare."""
    with suppress(InputError, UnicodeError, KeyError):
        content = work.artifacts["report.md"].read("report.md")
        text = content.decode(detect_encoding(content, "report.md"))
        if len(own := _shingles(text[:_MAX_CHARS]) - _task_shingles()) >= _MIN_SHINGLES:
            return own
    return frozenset()


def is_exported(inputs: SubmissionInputs, report: Shingles) -> bool:
    """Whether the work has a file as an export's manifest lists it, an export's script, or mostly our sentences."""
    for script in SCRIPTS:
        file = inputs.work.tree.files.get((*inputs.work.base, script.name))
        if file and file.sha256() == File.at(script).sha256():
            return True
    listed = inputs.manifest.outputs if inputs.manifest else {}
    if any(file.sha256() == listed[name] for name, file in inputs.work.artifacts.items() if name in listed):
        return True
    return len(report & _export_shingles()) > _EXPORTED_SHARE * len(report)


def same_reports(reports: Sequence[Shingles]) -> list[list[int]]:
    """For each report, the places of the others that are nearly the same."""
    distinct = set(filter(None, reports))
    if len(distinct) >= _TEMPLATE_REPORTS:
        uses = Counter(shingle for report in distinct for shingle in report)
        template = {shingle for shingle, count in uses.items() if count > len(distinct) / 2}
        # A report that is little but the template is compared whole, since most of the class may have copied it.
        reports = [own if len(own := report - template) >= _MIN_SHINGLES else report for report in reports]
    places: dict[int, list[int]] = defaultdict(list)
    for place, report in enumerate(reports):
        for shingle in report:
            places[shingle].append(place)
    holders = {shingle: np.array(found) for shingle, found in places.items() if len(found) > 1}
    sizes = np.array([len(report) for report in reports])

    @cache
    def matches(report: Shingles) -> list[int]:
        found = [holders[shingle] for shingle in report if shingle in holders]
        shared = np.bincount(np.concatenate([np.empty(0, int), *found]), minlength=len(reports))
        return np.flatnonzero(shared > _SAME_SHARE * np.minimum(sizes, len(report))).tolist()

    return [[other for other in matches(report) if other != place] for place, report in enumerate(reports)]


def _shingles(text: str) -> Shingles:
    prose = _NOT_PROSE.sub("", unicodedata.normalize("NFKC", text).lower())
    # A Latin word counts as one letter. Five of its own letters would say much less than five syllables do.
    letters = tuple(re.findall(r"[a-z]+|[^\W\d_]", prose))
    starts = range(len(letters) - _SHINGLE_LETTERS + 1)
    return frozenset(hash(letters[start : start + _SHINGLE_LETTERS]) for start in starts)


@cache
def _task_shingles() -> Shingles:
    return _shingles("\n".join(task_text(language, is_minimind=True) for language in LANGUAGES))


@cache
def _export_shingles() -> Shingles:
    sentences = (entry[language] for language in LANGUAGES for entry in catalogue("report").values())
    return _shingles("\n".join(sentences))
