"""Stored results, and the reader that names the file and key of a wrong value."""

import json
from dataclasses import dataclass

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.store.results import Stored, load_stored, origin_of, save_result
from mmkit.tokenizer.bytelevel import bytes_tokenizer


@dataclass(frozen=True)
class Outcome:
    scores: tuple[float, ...]
    note: Message


OUTCOME = Outcome((1.5, 2.0), msg("store.missing", path="a"))
AS_JSON = {"scores": [1.5, 2.0], "note": {"key": "store.missing", "params": {"path": "a"}}}


def load(workspace, content):
    workspace.results.mkdir(parents=True, exist_ok=True)
    (workspace.results / "race.json").write_text(json.dumps(content), encoding="utf-8")
    return load_stored(workspace, "race", Outcome)


def test_a_result_keeps_its_origin(workspace):
    origin = origin_of(Corpus(), [bytes_tokenizer()])
    save_result(workspace, "race", OUTCOME, origin)
    assert load_stored(workspace, "race", Outcome) == Stored(OUTCOME, origin)
    assert origin != origin_of(Corpus(fraction=0.5), [bytes_tokenizer()])


def test_version_1_opens_without_an_origin(workspace):
    assert load(workspace, {"format_version": 1, "result": AS_JSON}) == Stored(OUTCOME, None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 4}, "newer release"),
        ({"format_version": [2]}, "key format_version holds"),
        ({"origin": {"corpus": 1, "tokenizers": []}}, "key origin.corpus holds 1"),
        ({"result": AS_JSON | {"scores": [1, "x"]}}, "key result.scores.1 holds 'x'"),
        ({"result": {"scores": []}}, "key result.note is missing"),
        ({"result": AS_JSON | {"note": {"key": "store.missing"}}}, "damaged"),
        ({"result": AS_JSON | {"note": {"key": "no.such"}}}, "damaged"),
    ],
)
def test_a_wrong_value_is_named_by_file_and_key(workspace, change, words):
    with pytest.raises(InputError, match=f"race.json.*{words}"):
        load(workspace, {"format_version": 2, "result": AS_JSON} | change)


def test_a_file_that_holds_no_object_is_named(workspace):
    with pytest.raises(InputError, match=r"race\.json.*one JSON object"):
        load(workspace, [])
