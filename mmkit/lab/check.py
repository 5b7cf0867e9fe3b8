"""Checks one submission or grades a class, and lays the grades out for a terminal, a page or a spreadsheet."""

import hashlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import product
from os import PathLike, fspath
from pathlib import Path

import orjson

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, explained
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.lab.checking import flags
from mmkit.lab.checking.inputs import SubmissionInputs
from mmkit.lab.checking.reference import Reference
from mmkit.lab.checking.rules import StepCheck, check_steps
from mmkit.lab.checking.submissions import Submission, Submissions, find_submissions
from mmkit.lab.data import DATA_FILES, write_data
from mmkit.lab.steps import STEP_FILES, vocab_facts
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path
from mmkit.store.sheets import as_text, csv_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import TokenizerLike, load_tokenizer
from mmkit.tokenizer.saved import MINIMIND

_MAX_TRIED = (
    3  # of the corpora that a class handed in, and of its borrowed tokenizers, if none has a majority
)
_MAX_NAMED = 3  # of the students with the same report
_WITHOUT_ANSWER = {
    "check.differs": "check.wrong",
    "check.no_figure": "check.no_figure_untold",
    "check.swapped": "check.swapped_untold",
}


@dataclass(frozen=True)
class Graded:
    submission: str
    steps: list[StepCheck]
    notes: list[Message] = field(default_factory=list)
    flags: dict[str, Message] = field(
        default_factory=dict
    )  # "exported" and "same_report"; no verdict uses them

    @property
    def lab_steps(self) -> list[StepCheck]:
        """The eight steps, without the check of an export's manifest."""
        return self.steps[: len(STEP_FILES)]

    @property
    def passed(self) -> int:
        return sum(step.ok is True for step in self.lab_steps)


@dataclass(frozen=True)
class Grades:
    rows: list[Graded]
    judged_by: Findings  # where the class's corpus and borrowed tokenizer came from


def check_folder(
    folder: str | PathLike[str],
    corpus: Corpus | None = None,
    *,
    borrowed: TokenizerLike | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Graded:
    """Recompute each step of one submission, which is a folder or a zip."""
    with find_submissions([(fspath(folder), user_path(folder))]) as found:
        if found.is_class:
            raise InputError("check.is_a_class", path=fspath(folder))
        return Grader(found, corpus, borrowed, workspace or Workspace(), progress).grade().rows[0]


@dataclass(frozen=True)
class _Source:
    """Where a corpus or a borrowed tokenizer comes from. With no submission, it is the given or the usual one."""

    description: Message
    handed_in_by: Sequence[Submission] = ()
    is_redacted: bool = False  # the given corpus as its handout has it, without personal identifiers

    @property
    def submission(self) -> Submission | None:
        return self.handed_in_by[0] if self.handed_in_by else None


_Checked = dict[Submission, tuple[Graded, flags.Shingles]]
_Trial = tuple[_Checked, Reference, _Source, _Source]  # the class under one corpus and one borrowed tokenizer


@dataclass(eq=False)
class Grader:
    """Judges all submissions by one corpus and one borrowed tokenizer: the teacher's, else the most common.

    The teacher's are `corpus` and `borrowed`, or lie in the class folder. The usual ones serve where submissions
    bring none. Only uploads have a usual corpus, which is the page's.
    """

    found: Submissions
    corpus: Corpus | None
    borrowed: TokenizerLike | None
    workspace: Workspace
    progress: Progress = silent
    usual_corpus: Corpus | None = None
    usual_borrowed: Tokenizer | None = None
    _failed: dict[Submission, Graded] = field(default_factory=dict)
    _checksums: dict[Hashable, str] = field(default_factory=dict)

    def grade(self) -> Grades:
        """In a class, a submission that cannot be read is a failed row. Alone, it is an error."""
        corpora, tokenizers = self._sources()
        trials, errors = [], []
        with explained(), ExitStack() as stack:
            for corpus, borrowed in product(corpora, tokenizers):
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mmkit-check-")))
                try:
                    text = self._corpus(corpus, scratch)
                    reference = Reference(text, self._borrowed(borrowed), self.workspace, self.progress)
                    reference.figures(reference.usual)  # An unusable corpus fails here, and not in each step.
                except InputError as error:
                    errors.append(error)
                else:
                    trials.append((self._checked(reference), reference, corpus, borrowed))
            if not trials:
                raise errors[0]
            checked, reference, corpus, borrowed = _most_worked_on(trials)
            for one, (graded, _) in checked.items():
                if self.found.is_class and graded.passed < len(STEP_FILES):
                    graded.notes.extend(self._other_inputs(one, reference))
        _flag_same_reports(list(checked.values()))
        rows = [checked[one][0] if one in checked else self._failed[one] for one in self.found.submissions]
        judged_by = [msg("check.judged_by", corpus=corpus.description, borrowed=borrowed.description)]
        if len(corpora) > 1 and any(source.submission for source in corpora):
            judged_by.append(msg("check.no_majority"))
        return Grades(rows, tuple(judged_by))

    def _sources(self) -> tuple[list[_Source], list[_Source]]:
        """The corpora and the borrowed tokenizers to try. There is one of each, unless the class is divided."""
        corpora = (
            [_Source(msg("check.from_given"))] if self.corpus else self._teachers(SubmissionInputs.corpus_key)
        )
        tokenizers = (
            [_Source(msg("check.from_given"))]
            if self.borrowed
            else self._teachers(SubmissionInputs.borrowed_key)
        )
        by_corpus: dict[Hashable, list[Submission]] = defaultdict(list)
        by_borrowed: dict[Hashable, list[Submission]] = defaultdict(list)
        redacted, as_handed_out = 0, set()
        for one in self.found.submissions:
            with self._as_failed_row(one), self._inputs(one) as (inputs, *_):
                keys = not corpora and inputs.corpus_key(), not tokenizers and inputs.borrowed_key()
                by_corpus[keys[0]].append(one)
                by_borrowed[keys[1]].append(one)
                redacted += inputs.is_redacted
                if keys[0] and len(by_corpus[keys[0]]) == 1 and inputs.has_handouts_data:
                    as_handed_out.add(one)
        if by_corpus and not (corpora or any(by_corpus) or self.usual_corpus):
            if self.found.is_class:
                raise InputError("check.no_corpus")
            # A lone submission is its own source, and then says what it lacks.
            corpora = [_Source(msg("check.from_given"), self.found.submissions[:1])]
        usual = self.usual_borrowed.name if self.usual_borrowed else MINIMIND
        tokenizers = tokenizers or _most_common(by_borrowed, usual)
        corpora = corpora or _most_common(by_corpus, (self.usual_corpus or Corpus()).name)
        # The first of equally good corpora is taken, so the handout's own goes before a replacement.
        corpora.sort(key=lambda source: source.submission not in as_handed_out)
        if redacted and (plain := next((source for source in corpora if not source.submission), None)):
            corpora.insert(corpora.index(plain), _Source(plain.description, is_redacted=True))
        return corpora, tokenizers

    def _teachers(self, key_of: Callable[[SubmissionInputs], Hashable]) -> list[_Source]:
        found = {}
        for teacher in self.found.teachers:
            with self._inputs(teacher) as (inputs, *_):
                if key := key_of(inputs):
                    found[key] = teacher
        if len(found) > 1:
            raise InputError("check.two_classes", names=", ".join(one.name for one in found.values()))
        return [_Source(msg("check.from_class_folder"), [teacher]) for teacher in found.values()]

    def _corpus(self, source: _Source, scratch: Path) -> Corpus:
        if source.submission:
            with self._inputs(source.submission) as (inputs, *_):
                return inputs.corpus(scratch)
        corpus = self.corpus or self.usual_corpus or Corpus()
        if not source.is_redacted:
            return corpus
        write_data(corpus, scratch, self.progress, redact=True)
        train, val = (str(scratch / name) for name in DATA_FILES.values())
        return Corpus("data", (train,), (val,), raw=True)

    def _borrowed(self, source: _Source) -> Tokenizer | InputError:
        try:
            if not source.submission:
                ref = self.borrowed or self.usual_borrowed or MINIMIND
                return load_tokenizer(ref, workspace=self.workspace)
            with self._inputs(source.submission) as (inputs, *_):
                return inputs.borrowed()
        except InputError as error:
            if self.borrowed:
                raise
            return error

    def _checked(self, reference: Reference) -> _Checked:
        """The grade and the report of each submission that can be read. Of several copies, the best counts."""
        checked = {}
        for done, one in enumerate(self.found.submissions):
            self.progress(Step(msg("check.grading"), done, len(self.found.submissions)))
            with self._as_failed_row(one), self._inputs(one) as copies:
                if not (self.found.is_class or self.corpus):
                    copies[0].refuse_other_corpus(reference.corpus)
                grades = [
                    (Graded(one.name, check_steps(each, reference), [*each.work.notes]), each)
                    for each in copies
                ]
                graded, inputs = max(grades, key=lambda pair: pair[0].passed)
                if inputs.work.is_bare_handout:
                    graded.notes.append(msg("check.bare_handout"))
                if flags.is_exported(inputs, report := flags.report_shingles(inputs.work)):
                    graded.flags["exported"] = msg("check.flag_exported")
                checked[one] = graded, report
        return checked

    def _other_inputs(self, one: Submission, reference: Reference) -> Iterator[Message]:
        """Says so if a submission that failed a step brings inputs of its own, which may be the cause."""
        with suppress(InputError), self._inputs(one) as (inputs, *_):
            if key := inputs.corpus_key():
                if key not in self._checksums:
                    with tempfile.TemporaryDirectory(prefix="mmkit-check-") as scratch:
                        self._checksums[key] = _text_checksum(inputs.corpus(Path(scratch)))
                if reference not in self._checksums:
                    self._checksums[reference] = _text_checksum(reference.corpus)
                if self._checksums[key] != self._checksums[reference]:
                    yield msg("check.brings_other_corpus")
            elif inputs.manifest and inputs.manifest.inputs.corpus:
                yield msg("check.exported_elsewhere")
            if key := inputs.borrowed_key():
                if key not in self._checksums:
                    self._checksums[key] = _tokenizer_checksum(inputs.borrowed())
                if self._checksums[key] != _tokenizer_checksum(reference.borrowed):
                    yield msg("check.brings_other_borrowed")

    @contextmanager
    def _inputs(self, one: Submission) -> Iterator[list[SubmissionInputs]]:
        is_trusted = self.workspace.rights.server_paths and not (self.found.is_class or self.usual_corpus)
        with one.opened() as works:
            yield [SubmissionInputs(work, self.workspace, is_trusted) for work in works]

    @contextmanager
    def _as_failed_row(self, one: Submission) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.found.is_class:
                raise
            steps = [StepCheck(name, False, [error.message]) for name in STEP_FILES]
            self._failed[one] = Graded(one.name, steps)


def _most_common(by_key: dict[Hashable, list[Submission]], usual: str) -> list[_Source]:
    """What more than half of the submissions bring. Without a majority: the usual one, and the most common few."""
    total = sum(map(len, by_key.values()))
    groups = sorted((group for key, group in by_key.items() if key), key=len, reverse=True)[:_MAX_TRIED]
    sources = [
        _Source(msg("check.from_students", count=len(group), total=total, name=group[0].name), group)
        for group in groups
    ]
    if groups and len(groups[0]) > total / 2:
        return sources[:1]
    return [_Source(msg("check.from_usual", name=usual)), *sources]


def _most_worked_on(trials: list[_Trial]) -> _Trial:
    """Each student votes for the inputs under which they pass most steps. Of equal trials the first is taken.

    Adding up steps would let one flawless student with a swapped corpus outweigh an honest one with mistakes.
    """
    fits = [
        {one: (graded.passed, one in corpus.handed_in_by) for one, (graded, _) in checked.items()}
        for checked, _, corpus, _ in trials
    ]
    votes = [
        sum(all(fit >= other.get(one, fit) for other in fits) for one, fit in each.items()) for each in fits
    ]
    return trials[votes.index(max(votes))]


def _text_checksum(corpus: Corpus) -> str:
    """It is the same for the same records, however their files are written."""
    digest = hashlib.sha256()
    for part in DATA_FILES:
        for text in corpus.texts(part):
            digest.update(orjson.dumps([part, text]))
    return digest.hexdigest()


def _tokenizer_checksum(tokenizer: Tokenizer) -> str:
    return f"{tokenizer.sha256} {vocab_facts(tokenizer)}"


def _flag_same_reports(checked: list[tuple[Graded, flags.Shingles]]) -> None:
    for (graded, _), places in zip(
        checked, flags.same_reports([report for _, report in checked]), strict=True
    ):
        if places:
            names = [checked[place][0].submission for place in places[:_MAX_NAMED]]
            named = ", ".join(names + ["…"] * (len(places) > _MAX_NAMED))
            graded.flags["same_report"] = msg("check.flag_same_report", names=named)


def without_answers(graded: Graded) -> Graded:
    """The same verdicts, with findings that say which figure is wrong but not what it should be."""

    def hidden(finding: Message) -> Message:
        if (key := _WITHOUT_ANSWER.get(finding.key)) is None:
            return finding
        return msg(
            key, **{name: value for name, value in finding.params.items() if name in ("key", "given", "name")}
        )

    return replace(
        graded, steps=[replace(step, findings=[*map(hidden, step.findings)]) for step in graded.steps]
    )


Say = Callable[[Message], str]  # a message in the reader's language
MARKS = {True: "✓", False: "✗", None: "?"}
VERDICTS = {
    True: msg("check.verdict_ok"),
    False: msg("check.verdict_failed"),
    None: msg("check.verdict_unchecked"),
}


def class_summary(grades: Sequence[Graded]) -> list[Message]:
    perfect = sum(graded.passed == len(STEP_FILES) for graded in grades)
    sentences = [msg("check.class_headline", perfect=perfect, count=len(grades))]
    attempts = [graded for graded in grades if graded.passed]  # An unreadable file says nothing of any step.
    mistakes = Counter(step.file for graded in attempts for step in graded.lab_steps if step.ok is False)
    ranked = [*mistakes.most_common(2), ("", 0), ("", 0)]
    if ranked[0][1] > ranked[1][1]:  # a tie has no hardest step
        file, count = ranked[0]
        sentences.append(msg("check.class_hardest", step=STEP_FILES.index(file) + 1, file=file, count=count))
    if flagged := sum(bool(graded.flags) for graded in grades):
        sentences.append(msg("check.class_flagged", count=flagged))
    return sentences


def reasons(graded: Graded, say: Say, *, most: int | None = None) -> list[str]:
    """Lines such as "[4, 5] The file is missing.". `most` limits the reasons that are given for one step."""
    steps: dict[str, list[str]] = {}
    for step in graded.steps:
        if step.findings:
            number = str(STEP_FILES.index(step.file) + 1) if step.file in STEP_FILES else step.file
            steps.setdefault(" ".join(map(say, step.findings[:most])), []).append(number)
    said = [
        reason if len(numbers) == len(STEP_FILES) else f"[{', '.join(numbers)}] {reason}"
        for reason, numbers in steps.items()
    ]
    return [*map(say, graded.notes), *said, *map(say, graded.flags.values())]


def grade_sheet(grades: Sequence[Graded], say: Say) -> bytes:
    return csv_bytes(
        [
            {
                say(msg("check.column_submission")): as_text(graded.submission),
                say(msg("check.column_passed")): graded.passed,
                **{step.file: say(VERDICTS[step.ok]) for step in graded.lab_steps},
                say(msg("check.column_reasons")): " ".join(reasons(graded, say)),
                "flags": " ".join(graded.flags),
            }
            for graded in grades
        ]
    )
