"""A class's verdicts as rows, for the terminal, the page and a spreadsheet."""

from collections import Counter
from collections.abc import Callable, Sequence

from mmkit.i18n import Message, msg
from mmkit.lab.check import Graded
from mmkit.lab.steps import STEP_FILES
from mmkit.store.sheets import as_text, csv_bytes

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
    faults = Counter(step.file for graded in grades for step in graded.lab_steps if step.ok is False)
    ranked = [*faults.most_common(2), ("", 0), ("", 0)]
    if ranked[0][1] > ranked[1][1]:  # a tie has no hardest step
        file, count = ranked[0]
        sentences.append(msg("check.class_hardest", step=STEP_FILES.index(file) + 1, file=file, count=count))
    return sentences


def reasons(graded: Graded, say: Say, *, most: int | None = None) -> list[str]:
    """Each reason once, after the numbers of the steps that it explains. `most` limits those of one step."""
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
