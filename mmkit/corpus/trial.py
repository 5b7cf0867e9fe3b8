"""Trying a corpus before it is put to use, with the columns or paths that the user may choose."""

from dataclasses import dataclass, field

from mmkit.corpus import open_korean
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.log import Candidate
from mmkit.corpus.report import CorpusReport, describe
from mmkit.i18n import Message
from mmkit.progress import Progress, silent


@dataclass(frozen=True)
class Trial:
    report: CorpusReport | None = None
    fault: Message | None = None  # why there is no report, if choosing among the candidates would mend that
    candidates: list[Candidate] = field(default_factory=list)


def try_corpus(corpus: Corpus, *, download: bool, progress: Progress = silent) -> Trial:
    if corpus.name == open_korean.NAME:
        open_korean.prepare(download=download, progress=progress)
    try:
        report = describe(corpus, progress=progress)
    except ColumnError as error:
        return Trial(fault=error.message, candidates=error.candidates)
    return Trial(report, candidates=report.candidates)
