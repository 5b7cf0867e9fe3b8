"""Checks one submission or grades a class, and lays the grades out for a terminal, a page or a spreadsheet."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.lab.checking.inputs import SubmissionInputs
from mmkit.lab.checking.reference import Reference
from mmkit.lab.checking.rules import StepCheck, check_steps
from mmkit.lab.checking.submissions import Submission, Submissions, find_submissions
from mmkit.lab.data import DATA_FILES, write_data
from mmkit.lab.steps import STEP_FILES
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path
from mmkit.store.sheets import as_text, csv_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import TokenizerLike, load_tokenizer
from mmkit.tokenizer.saved import MINIMIND

# For the corpus and for the borrowed tokenizer: the submission to take it from, or None to take the given one.
_Sources = tuple[Submission | None, Submission | None]


@dataclass(frozen=True)
class Graded:
    submission: str
    steps: list[StepCheck]
    notes: list[Message] = field(default_factory=list)

    @property
    def lab_steps(self) -> list[StepCheck]:
        """The eight steps, without the check of an export's manifest."""
        return self.steps[: len(STEP_FILES)]

    @property
    def passed(self) -> int:
        return sum(step.ok is True for step in self.lab_steps)


def check_folder(
    folder: str | PathLike[str],
    corpus: Corpus | None = None,
    *,
    borrowed: TokenizerLike | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> list[StepCheck]:
    """Recompute each step of one submission, which is a folder or a zip."""
    with find_submissions([(fspath(folder), user_path(folder))]) as found:
        if found.is_class:
            raise InputError("check.is_a_class", path=fspath(folder))
        return Grader(found, corpus, borrowed, workspace or Workspace(), progress).grade()[0].steps


@dataclass(frozen=True)
class Grader:
    """Grades submissions, and computes the right values once for all that have the same inputs.

    `corpus` and `borrowed` override the submissions' own. For uploads, they serve only those that have none.
    """

    found: Submissions
    corpus: Corpus | None
    borrowed: TokenizerLike | None
    workspace: Workspace
    progress: Progress = silent
    is_upload: bool = False
    _grades: dict[Submission, Graded] = field(default_factory=dict)

    def grade(self) -> list[Graded]:
        """In a class, a submission that cannot be read is a failed row. Alone, it is an error."""
        by_identity: dict[bytes, list[Submission]] = defaultdict(list)
        for (sources, is_redacted), group in self._groups().items():
            with explained(), tempfile.TemporaryDirectory(prefix="mmkit-check-") as scratch:
                try:
                    reference = self._reference(sources, is_redacted, Path(scratch))
                    by_identity[reference.identity()] += group
                except InputError as error:
                    if not self.found.is_class or sources[0] is None:
                        raise
                    self._grades.update({one: _failed(one, error.message) for one in group})
                    continue
                for one in group:
                    self.progress(Step(msg("check.grading"), len(self._grades), len(self.found.submissions)))
                    with self._as_failed_row(one), self._inputs(one) as inputs:
                        if (self.is_upload or self.corpus is None) and not one.class_files.files:
                            inputs.refuse_other_corpus(reference.corpus)
                        self._grades[one] = Graded(one.name, check_steps(inputs, reference))
        for group in sorted(by_identity.values(), key=len, reverse=True)[1:]:
            for one in group:
                self._grades[one].notes.append(msg("check.other_inputs"))
        return [self._grades[one] for one in self.found.submissions]

    def _groups(self) -> dict[tuple[_Sources, bool], list[Submission]]:
        """The submissions, grouped by the inputs that they are judged by, and by `is_redacted`."""
        corpora: dict[Submission, Submission | None] = {}
        tokenizers: dict[Submission, Submission | None] = {}
        first_with: dict[Hashable, Submission] = {}
        of_class: dict[int, _Sources] = {}
        redacted: set[Submission] = set()

        def carried(one: Submission) -> _Sources:
            with self._inputs(one) as inputs:
                redacted.update([one] if inputs.is_redacted else [])
                corpus = None if self.corpus and not self.is_upload else inputs.corpus_key()
                borrowed = None if self.borrowed and not self.is_upload else inputs.borrowed_key()
            return (
                first_with.setdefault(("corpus", corpus), one) if corpus else None,
                first_with.setdefault(("borrowed", borrowed), one) if borrowed else None,
            )

        for one in self.found.submissions:
            if id(one.class_files) not in of_class:
                of_class[id(one.class_files)] = carried(Submission(one.name, one.class_files))
            with self._as_failed_row(one):
                own, shared = carried(one), of_class[id(one.class_files)]
                corpora[one], tokenizers[one] = shared[0] or own[0], shared[1] or own[1]
        # A submission without a corpus gets the class's most common one. So does one without a borrowed
        # tokenizer, unless most have none, which means the default.
        usual_corpus = _most_common([source for source in corpora.values() if source])
        usual_tokenizer = _most_common(list(tokenizers.values()))
        groups: dict[tuple[_Sources, bool], list[Submission]] = defaultdict(list)
        for one in corpora:
            sources = corpora[one] or usual_corpus, tokenizers[one] or usual_tokenizer
            groups[sources, sources[0] is None and one in redacted].append(one)
        return groups

    def _reference(self, sources: _Sources, is_redacted: bool, scratch: Path) -> Reference:
        corpus = self.corpus
        if sources[0] or corpus is None:
            if self.found.is_class and not sources[0]:
                raise InputError("check.no_corpus")
            with self._inputs(sources[0] or self.found.submissions[0]) as inputs:
                corpus = inputs.corpus(scratch)  # a lone submission without one says here what it lacks
        elif is_redacted:  # The teacher gave the original files, but the students had the handout's text.
            write_data(corpus, scratch, self.progress, redact=True)
            train, val = (str(scratch / name) for name in DATA_FILES.values())
            corpus = Corpus("data", (train,), (val,), raw=True)
        return Reference(corpus, self._borrowed(sources[1]), self.workspace, self.progress)

    def _borrowed(self, source: Submission | None) -> Tokenizer | InputError:
        try:
            if source is None:
                return load_tokenizer(self.borrowed or MINIMIND, workspace=self.workspace)
            with self._inputs(source) as inputs:
                return inputs.borrowed()
        except InputError as error:
            if source is None and self.borrowed:
                raise
            return error

    @contextmanager
    def _inputs(self, one: Submission) -> Iterator[SubmissionInputs]:
        is_trusted = self.workspace.rights.server_paths and not (self.found.is_class or self.is_upload)
        with one.opened() as work:
            yield SubmissionInputs(work, self.workspace, is_trusted)

    @contextmanager
    def _as_failed_row(self, one: Submission) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.found.is_class:
                raise
            self._grades[one] = _failed(one, error.message)


def _most_common(sources: list[Submission | None]) -> Submission | None:
    return Counter(sources).most_common(1)[0][0] if sources else None


def _failed(one: Submission, reason: Message) -> Graded:
    return Graded(one.name, [StepCheck(name, False, [reason]) for name in STEP_FILES])


Say = Callable[[Message], str]  # a message in the reader's language
MARKS = {True: "✓", False: "✗", None: "?"}
VERDICTS = {
    True: msg("check.verdict_ok"),
    False: msg("check.verdict_fault"),
    None: msg("check.verdict_unchecked"),
}


def class_summary(grades: Sequence[Graded]) -> list[Message]:
    perfect = sum(graded.passed == len(STEP_FILES) for graded in grades)
    sentences = [msg("check.class_headline", perfect=perfect, count=len(grades))]
    mistakes = Counter(step.file for graded in grades for step in graded.lab_steps if step.ok is False)
    ranked = [*mistakes.most_common(2), ("", 0), ("", 0)]
    if ranked[0][1] > ranked[1][1]:  # a tie has no hardest step
        file, count = ranked[0]
        sentences.append(msg("check.class_hardest", step=STEP_FILES.index(file) + 1, file=file, count=count))
    return sentences


def reasons(graded: Graded, say: Say, *, most: int | None = None) -> list[str]:
    """Lines such as "[4, 5] The file is missing.". `most` limits the reasons that are given for one step."""
    steps: dict[str, list[str]] = {}
    for step in graded.steps:
        if step.findings:
            number = str(STEP_FILES.index(step.file) + 1) if step.file in STEP_FILES else step.file
            steps.setdefault(" ".join(map(say, step.findings[:most])), []).append(number)
    said = [f"[{', '.join(numbers)}] {reason}" for reason, numbers in steps.items()]
    return [*map(say, graded.notes), *said]


def grade_sheet(grades: Sequence[Graded], say: Say) -> bytes:
    return csv_bytes(
        [
            {
                say(msg("check.column_submission")): as_text(graded.submission),
                say(msg("check.column_passed")): graded.passed,
                **{step.file: say(VERDICTS[step.ok]) for step in graded.lab_steps},
                say(msg("check.column_reasons")): " ".join(reasons(graded, say)),
            }
            for graded in grades
        ]
    )
