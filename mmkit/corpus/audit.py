"""What a user should know about the files that some work read, gathered while it reads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.log import Log, notes
from mmkit.corpus.reader import Batch
from mmkit.corpus.repeats import Repeats, overlap_warning
from mmkit.errors import InputError
from mmkit.i18n import Message

_QUICK_BYTES = 32 * 2**20  # this much is read in a fraction of a second
_Files = tuple[Part, tuple[str, ...]]  # a side of the corpus, and the paths that were read for it


class CorpusWarning(UserWarning):
    """Reading a corpus skipped or repaired something, or made a choice for the user."""


class Audit:
    """Give `corpus` to the work, then ask for `warnings`. Copies of that corpus report here too."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus if corpus.is_built_in else replace(corpus, audit=self)
        self.held_out = False
        self._used: dict[_Files, Corpus] = {}
        self._logs: dict[_Files, Log] = {}
        self._texts: dict[Part, Repeats] = {"all": Repeats(), "val": Repeats()}

    def used(self, corpus: Corpus, part: Part) -> None:
        """Note that the work asked for this part, although a cache may spare it the reading."""
        self.held_out |= corpus.holds_out and part != "all"
        self._used.setdefault(_files(corpus, part), corpus)

    def passing(self, corpus: Corpus, part: Part, batches: Iterator[Batch], log: Log) -> Iterator[Batch]:
        """Hand on the batches of one pass, and keep the log of the first whole pass over each file."""
        files = _files(corpus, part)
        is_first = not self._has_read(files)
        for batch in batches:
            if is_first and corpus.train and corpus.val:
                self._texts[files[0]].add(batch.texts)
            yield batch
        if is_first:
            side, paths = files
            self._logs = {k: v for k, v in self._logs.items() if k[0] != side or not set(k[1]) <= set(paths)}
            self._logs[files] = log

    def warnings(self) -> list[Message]:
        """Where a cache spared the work its reading, small files are read now and large ones are not."""
        for files, corpus in list(self._used.items()):
            with suppress(InputError):  # files of word counts cannot be read as text
                if not self._has_read(files) and corpus.size_bytes(files[0]) <= _QUICK_BYTES:
                    for _ in corpus.batches(files[0]):
                        pass
        logs = [self._logs[files] for files in sorted(self._logs)]
        misread = [warning for log in logs for warning in log.warnings]
        return notes(*logs) + misread + overlap_warning(self._texts["val"].share_in(self._texts["all"]))

    def _has_read(self, files: _Files) -> bool:
        return set(files[1]) <= {path for side, paths in self._logs if side == files[0] for path in paths}


def _files(corpus: Corpus, part: Part) -> _Files:
    return ("val", corpus.val) if part == "val" and corpus.val else ("all", corpus.train)


@contextmanager
def warning_about(corpus: Corpus) -> Iterator[Corpus]:
    """For a function of the API: after its work on the corpus, its caller gets a CorpusWarning for each finding."""
    audit = Audit(corpus)
    yield audit.corpus
    for message in audit.warnings():
        # The frames above this one are contextlib's, the API function's and then its caller's.
        warnings.warn(str(message), CorpusWarning, stacklevel=4)
