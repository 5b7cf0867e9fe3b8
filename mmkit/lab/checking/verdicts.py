"""One submission's verdict on each step."""

import json
from dataclasses import dataclass

import chardet

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab.checking.inputs import Inputs
from mmkit.lab.checking.reference import NotCheckable, Reference
from mmkit.lab.checking.rules import RULES, Answers
from mmkit.lab.manifest import MANIFEST

# Python on Korean Windows writes CP949 unless told otherwise, and PowerShell's ">" writes UTF-16.
_ENCODINGS = ("utf-8", "utf-8-sig", "cp949", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


@dataclass(frozen=True)
class StepCheck:
    file: str
    ok: bool | None  # None if the step could not be checked, because a tokenizer that it needs is missing
    findings: list[Message]


def check_steps(inputs: Inputs, reference: Reference) -> list[StepCheck]:
    """The eight steps, and then an export's manifest."""
    contents = {name: file.read(name) for name, file in inputs.work.artifacts.items()}
    answers = Answers(contents, inputs.manifest, inputs.has_fixed_models, reference)
    return [*(_check_step(answers, name) for name in RULES), *_check_manifest(inputs)]


def _check_step(answers: Answers, name: str) -> StepCheck:
    if name not in answers.contents:
        left_out = answers.manifest and name in answers.manifest.left_out
        return StepCheck(name, False, [msg("check.left_out" if left_out else "check.missing")])
    findings: list[Message] = []
    try:
        for finding in RULES[name](answers, _parsed(name, answers.contents[name])):
            findings.append(finding)
    except NotCheckable as reason:
        if not findings:
            return StepCheck(name, None, [reason.message])
    except InputError as error:
        findings.append(error.message)
    return StepCheck(name, not findings, findings)


def _parsed(name: str, content: bytes) -> object:
    found = chardet.detect(
        content, include_encodings=_ENCODINGS, no_match_encoding="cp949", compat_names=False
    )
    try:
        text = content.decode(found["encoding"] or "utf-8")
    except UnicodeError as error:
        raise InputError("check.unreadable", cause=error) from error
    if not name.endswith(".json"):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("check.not_json", cause=error) from error
    if not isinstance(value, dict):
        raise InputError("check.not_an_object")
    return value


def _check_manifest(inputs: Inputs) -> list[StepCheck]:
    if inputs.manifest_fault:
        return [StepCheck(MANIFEST, False, [inputs.manifest_fault.message])]
    if not inputs.manifest:
        return []
    # The eight files are judged by their content alone. Any other file may be missing, but not changed.
    findings = [
        msg("check.changed", name=name)
        for name, sha256 in inputs.manifest.outputs.items()
        if name not in RULES
        and (file := inputs.work.tree.files.get((*inputs.work.base, *name.split("/"))))
        and file.sha256() != sha256
    ]
    return [StepCheck(MANIFEST, not findings, findings)]
