"""Findings: sentences that a user should read beside a result, such as "3 broken records were skipped".

Work never prints or warns. It returns its findings in the result's field `findings`, and each front end shows
them in one place: `cli.output.show_findings`, `ui.text.show_findings`, and `api.public`, which uses `warnings`.
What reading a corpus found is added by the front end, from `corpus.run.CorpusRun`.
"""

from collections.abc import Iterable

from mmkit.i18n import Message

Findings = tuple[Message, ...]


class FindingWarning(UserWarning):
    """The category of the Python warnings by which the API shows findings."""


def joined(*groups: Iterable[Message]) -> Findings:
    """The findings of several steps in their order, each sentence once."""
    return tuple({str(finding): finding for group in groups for finding in group}.values())
