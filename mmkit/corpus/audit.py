"""What a user should know about the files that some work read, gathered while it reads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mmkit.corpus.corpus import Corpus, Part, Watcher, watchers
from mmkit.corpus.log import Log, notes
from mmkit.corpus.reader import Batch
from mmkit.corpus.repeats import Repeats, overlap_warning
from mmkit.errors import InputError
from mmkit.i18n import Message

_QUICK_BYTES = 32 * 2**20  # read in a fraction of a second


class Audit(Watcher):
    """Follows the first whole pass over the user's training files, and over their validation files."""

    def __init__(self) -> None:
        self.held_out = False
        self._used: dict[Part, Corpus] = {}
        self._passes: dict[Part, tuple[Log, Repeats]] = {}

    def used(self, corpus: Corpus, part: Part) -> None:
        if not corpus.is_built_in:
            self.held_out |= corpus.holds_out and part != "all"
            self._used.setdefault(_side(corpus, part), corpus)

    def passing(self, corpus: Corpus, part: Part, batches: Iterator[Batch], log: Log) -> Iterator[Batch]:
        is_first = not corpus.is_built_in and _side(corpus, part) not in self._passes
        repeats = Repeats()
        for batch in batches:
            if is_first and corpus.train and corpus.val:
                repeats.add(batch.texts)
            yield batch
        if is_first:
            self._passes[_side(corpus, part)] = log, repeats

    def warnings(self) -> list[Message]:
        """Where a cache spared the work its reading, small files are read now and large ones are not."""
        for side, corpus in list(self._used.items()):
            with suppress(InputError):  # word counts, which are not text
                if side not in self._passes and corpus.size_bytes(side) <= _QUICK_BYTES:
                    for _ in corpus.batches(side):
                        pass
        logs = [self._passes[side][0] for side in sorted(self._passes)]
        share = self._passes["val"][1].share_in(self._passes["all"][1]) if len(logs) == 2 else 0.0
        return notes(*logs) + overlap_warning(share)


def _side(corpus: Corpus, part: Part) -> Part:
    """The part that is all of the files which `part` comes from."""
    return "val" if part == "val" and corpus.val else "all"


@contextmanager
def audited() -> Iterator[Audit]:
    watchers.append(audit := Audit())
    try:
        yield audit
    finally:
        watchers.remove(audit)
