"""The lesson's file: what it holds, what it must not hold, and which tokenizers it refuses."""

import json
import re
import warnings

import pytest

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.languages.parallel_text import ntrex
from mmkit.teaching import costs
from mmkit.teaching.building import lesson_of
from mmkit.teaching.portable import portable
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from tests.tokenizer.kinds import kind


def data_in(html):
    return json.loads(re.search(r'id="lesson-data">(.*?)</script>', html)[1])


def tokens_in(bpe):
    """The bytes of every token, rebuilt from the packed merges."""
    digits = [ord(char) - 63 for char in bpe["merges"]]
    ids = [a << 12 | b << 6 | c for a, b, c in zip(digits[::3], digits[1::3], digits[2::3], strict=True)]
    tokens = {int(id_): bytes(values) for id_, values in bpe["unmerged"].items()}
    for left, right, result in zip(ids[::3], ids[1::3], ids[2::3], strict=True):
        tokens[result] = tokens[left] + tokens[right]
    return list(tokens.values())


def test_the_shipped_figures_of_minimind_are_right(pinned_data, minimind):
    models, sentences = costs.real_models(), ntrex().sentences
    assert len(models) == 11 and len(sentences["ko"]) == costs.NTREX_SENTENCES
    assert models[0].tokens == {code: minimind.count_tokens(texts) for code, texts in sentences.items()}
    assert costs.tokens_by_script(minimind) == costs.MINIMIND_SCRIPTS
    korean, english = ("".join(sentences[code]) for code in ("ko", "en"))
    assert costs.korean_cost(minimind).ratios == {
        "chars": len(korean) / len(english),
        "bytes": len(korean.encode()) / len(english.encode()),
        "tokens": 261_360 / 85_703,
    }


def test_another_tokenizer_is_measured_on_the_built_in_pairs():
    cost = costs.korean_cost(bytes_tokenizer())
    assert (cost.on_ntrex, cost.sentences, cost.ratios["tokens"]) == (False, 100, cost.ratios["bytes"])


def test_without_minimind_the_stand_in_is_used_and_named(mm, tmp_path):
    ran = mm("lesson", tmp_path / "lesson.html", "--json")
    data = data_in((tmp_path / "lesson.html").read_text(encoding="utf-8"))
    assert ran.json["bytes"] < 3_000_000 and "stands in" in ran.json["warnings"][-1]
    assert (data["borrowed"]["name"], data["why"]["title"]) == ("bytes", "MiniMind")
    assert "bytes" in data["texts"]["ko"]["standIn"]


def test_a_foreign_file_is_replaced_only_by_force(mm, tmp_path):
    (out := tmp_path / "index.html").write_bytes(b"mine")
    assert (mm("lesson", out).status, out.read_bytes()) == (2, b"mine")
    assert mm("lesson", out, "--force").status == 0 and b"lesson-data" in out.read_bytes()


def test_it_holds_no_sentence_name_or_identifier_of_a_corpus(tmp_path):
    lines = [f"비밀 회의는 {word} 아침에 열립니다" for word in ("월요일", "화요일", "수요일")]
    lines.append("독고누리")
    train, val = tmp_path / "김가람과의 대화.txt", tmp_path / "val.txt"
    train.write_text("\n".join([*lines, *["번호는 010-5531-9042 입니다"] * 30]), encoding="utf-8")
    val.write_text("다른 문장입니다\n", encoding="utf-8")
    borrowed = mmkit.save_tokenizer("sample-1024", tmp_path / "secret" / "<b>theirs")
    with pytest.warns(Warning):
        out = mmkit.lesson(
            tmp_path / "lesson.html", Corpus(train=str(train), val=str(val)), borrowed=borrowed
        )
    html = out.read_text(encoding="utf-8")
    assert [text for text in (*lines, "김가람", "secret", "<b>theirs") if text in html] == []
    tokens = tokens_in(data_in(html)["ours"])
    assert " 회의는".encode() in tokens and not any(re.search(rb"\d\d", token) for token in tokens)
    assert not any("누리".encode() in token for token in tokens)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("wordpiece", "not a byte-level BPE"),
        ("byte-unigram", "not a byte-level BPE"),
        ("byte-fallback", "not a byte-level BPE"),
        ("prefix-space", "adds a space"),
    ],
)
def test_a_tokenizer_that_it_cannot_run_exactly_is_refused(tmp_path, name, reason):
    with pytest.raises(mmkit.InputError, match=reason):
        mmkit.lesson(tmp_path / "lesson.html", borrowed=kind(name))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda spec: spec.update(normalizer={"type": "NFC"}), "normalises"),
        (lambda spec: spec["model"]["vocab"].pop("Ā"), "lacks some"),
        (lambda spec: spec["added_tokens"][0].update(lstrip=True), "text around them"),
        (
            lambda spec: spec.update(
                pre_tokenizer={
                    "type": "Sequence",
                    "pretokenizers": [{"type": "Whitespace"}, spec["pre_tokenizer"]],
                }
            ),
            "cuts words",
        ),
    ],
)
def test_so_is_a_byte_level_bpe_with_a_setting_that_it_lacks(edit, reason):
    edit(spec := json.loads(bytes_tokenizer().source))
    with pytest.raises(mmkit.InputError, match=reason):
        portable(bytes_tokenizer().changed(source=json.dumps(spec)))


def test_an_export_or_a_page_shows_minimind_in_place_of_such_a_tokenizer(pinned_data, workspace):
    lesson = lesson_of(Corpus(), kind("wordpiece"), workspace)
    assert data_in(lesson.html)["borrowed"]["name"] == "minimind" and "Jingyao Gong" in lesson.html
    assert [finding.key for finding in lesson.findings] == ["lesson.replaced"]


def test_an_export_holds_the_same_file_and_still_passes(pinned_data, tmp_path):
    with warnings.catch_warnings(action="error"):
        folder, alone = mmkit.export(tmp_path / "lab"), mmkit.lesson(tmp_path / "lesson.html")
    assert (folder / "lesson.html").read_bytes() == alone.read_bytes()
    assert all(step.ok for step in mmkit.check(folder))
