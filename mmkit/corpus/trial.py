"""Trying a corpus before it is put to use, with the columns to offer where one must be chosen."""

from dataclasses import dataclass

from mmkit.corpus import open_korean
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import CorpusReport, describe
from mmkit.i18n import Message
from mmkit.progress import Progress, silent


@dataclass(frozen=True)
class Trial:
    report: CorpusReport | None = None
    fault: Message | None = None  # why there is no report, if choosing one of `columns` would mend it
    columns: tuple[str, ...] = ()


def try_corpus(corpus: Corpus, *, download: bool, progress: Progress = silent) -> Trial:
    if corpus.name == open_korean.NAME:
        open_korean.prepare(download=download, progress=progress)
    try:
        return Trial(describe(corpus, progress=progress))
    except ColumnError as error:
        return Trial(fault=error.message, columns=error.columns)
