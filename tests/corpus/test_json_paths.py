"""Text anywhere in JSON, in documents of any size."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.formats import json_parser
from mmkit.corpus.report import describe
from mmkit.errors import InputError

A, B, C = "아침에 창문을 열었다.", "동네 빵집은 일찍 연다.", "오늘은 걸어서 가기로 했다."


def read(corpus):
    return list(corpus.texts("all"))


@pytest.fixture
def streamed(monkeypatch):
    """Makes a document of a few kilobytes count as too large to parse whole."""
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(archives, "BLOCK_BYTES", 128)


@pytest.mark.parametrize(
    ("value", "field", "texts"),
    [
        ({"a": [{"b": [[{"c": A}], [{"c": B}]]}]}, "a.b.c", [A, B]),
        ({"a": {"c": A, "replies": [{"x": {"C": B}}]}, "b": {"c": C}}, "c", [A, B, C]),
        ({"a": {"b": {"c": A}, "bb": {"c": B}}}, "b.c", [A]),
        ({"c": A, "meta": {"c": B}}, "c", [A]),
        ({"data": [{"c": A, "notes": [{"c": B}]}]}, "c", [A]),
        ({"a.b": A, "x": {"a": {"b": B}}}, "a.b", [A]),
        ({"x": {"a.b": {"c": A}}}, "a.b.c", [A]),
        ({"q": [{"ask": A, "answer": {"t": B}}, {"ask": C}]}, ["t", "ask"], [A, B, C]),
        ({"translation": {"ko": A, "en": B, "n": 1}}, "translation", [A, B]),
        ({"log": {"turns": [{"from": "human", "value": A}]}}, "turns", [A]),
        ({"messages": [{"role": "assistant", "reasoning_content": A, "content": B}]}, None, [A, B]),
        ({"messages": [{"role": "assistant", "content": None, "reasoning_content": A}]}, None, [A]),
        ({"talk": {"id": "t1", "content": {"HS01": A, "SS01": B, "HS02": ""}}}, None, [A, B]),
        ({"id": {"0": 1, "1": 2}, "text": {"0": A, "1": B}}, None, [A, B]),
        ({"d1": {"body": A, "topic": "생활"}, "d2": {"body": B}}, None, [A, B]),
        ({"documents": [{"text": [[{"index": 0, "sentence": A}], [{"sentence": B}]]}]}, None, [A, B]),
        ({"body": A, "tags": [{"text": f"서울 근교 맛집 {n}"} for n in range(9)]}, None, [A]),
        ({"body": A, "keywords": ["서울 근교 맛집 추천"] * 9, "when": ["2024년 3월 1일"] * 9}, None, [A]),
        ({"tags": ["서울 근교 맛집 추천"] * 9, "post": {"body": "좋아요"}}, None, ["좋아요"]),
        (
            {"header": {"type": "일상 대화"}, "body": [{"said": "밥 먹어"}, {"said": "응"}]},
            None,
            ["밥 먹어", "응"],
        ),
        ({"title": "아주 긴 제목이 붙은 아침 기사", "content": A}, None, [A]),
        ({"description": "A small set.", "data": [{"text": "가"}, {"text": "나"}]}, None, ["가", "나"]),
        ([[{"id": "a", "body": A}], [{"id": "b", "body": B}]], None, [A, B]),
    ],
)
def test_the_strings_at_a_path(saved, value, field, texts):
    for name, indent in (("a.json", 1), ("a.json", None), ("a.jsonl", 1)):
        assert read(saved(name, json.dumps(value, indent=indent), field=field)) == texts


def test_the_path_that_was_taken_is_told_with_the_text_that_was_not(saved):
    report = describe(saved("a.json", json.dumps({"talk": [{"said": A}] * 9, "summary": B})))
    assert report.files[0].column == "talk.said" and report.records == 9
    assert "“talk.said” was taken" in str(report.notes[0]) and "“summary”" in str(report.notes[1])


def test_several_paths_of_prose_are_listed_and_each_can_be_chosen(saved):
    content = json.dumps({"data": [{"context": A * 3, "qas": [{"id": "q1", "question": A}]}]})
    with pytest.raises(ColumnError) as raised:
        read(saved("a.json", content))
    assert f"data.qas.question (25%): {A}" in str(raised.value)
    assert [read(saved("a.json", content, field=path)) for path in raised.value.columns] == [[A * 3], [A]]


def test_the_files_of_a_folder_are_read_by_one_path(saved, tmp_path):
    for name, turns in (("d/1.json", 9), ("d/2.json", 1)):
        saved(name, json.dumps({"talk": [{"said": A}] * turns, "summary": B}))
    assert read(Corpus(train=tmp_path / "d")) == [A] * 10


@pytest.mark.parametrize("field", [None, "said"])
def test_a_document_without_the_text_is_left_out_of_a_folder_with_a_warning(saved, tmp_path, field):
    for name, value in {
        "0": {"count": 2},
        "1": {"talk": [{"said": A}]},
        "2": {"talk": [{"said": B}]},
    }.items():
        saved(f"d/{name}.json", json.dumps(value))
    report = describe(corpus := Corpus(val=tmp_path / "d", field=field))
    assert list(corpus.texts("val")) == [A, B] and "d/0.json was left out" in str(report.warnings[0])
    assert [file.column for file in report.files[1:]] == ["talk.said"] * 2
    saved("d/3.txt", C)
    with pytest.raises(ColumnError, match="no column “sad”"):
        read(Corpus(train=tmp_path / "d", field="sad"))


def test_a_broken_document_of_a_folder_can_be_skipped(saved, tmp_path):
    saved("d/1.json", '{\n"talk": [{"said": "가" "나"}]}')
    saved("d/2.json", json.dumps({"talk": [{"said": A}]}))
    with pytest.raises(InputError, match=r"d/1\.json, line 2: not valid JSON.*--skip-bad"):
        read(Corpus(train=tmp_path / "d"))
    assert read(Corpus(train=tmp_path / "d", skip_bad=True)) == [A]


def test_a_path_may_first_come_late_in_a_file(saved, streamed):
    lines = [{"a": {"early": A}}] * 9 + [{"a": {"late": B}}]
    assert read(saved("a.jsonl", "\n".join(map(json.dumps, lines)), field="late")) == [B]


def test_a_number_at_a_path_costs_only_itself(saved):
    content = json.dumps({"a": {"b": [{"c": A}, {"c": 5}, {"c": B}]}})
    assert read(saved("a.json", content, field="c", skip_bad=True)) == [A, B]


@given(
    st.lists(
        st.lists(st.text('가😀a "\\\n{[', min_size=1).filter(str.strip), max_size=60), min_size=1, max_size=6
    ),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.booleans(),
)
def test_a_streamed_document_gives_each_text_with_its_group(
    saved, streamed, paragraphs, indent, is_ascii, is_listed
):
    paragraphs = [[A] * 40, *paragraphs]
    documents = [
        {"meta": {"topic": n}, "p": [{"n": 1.5, "form": t} for t in texts]}
        for n, texts in enumerate(paragraphs)
    ]
    value = {"ids": list(range(300)), "document": documents}
    content = json.dumps([value] if is_listed else value, indent=indent, ensure_ascii=is_ascii)
    batches = saved("a.json", content, field="p.form", group_by="topic").batches("all")
    assert list(batches) == [(texts, str(n)) for n, texts in enumerate(paragraphs) if texts]


def test_a_streamed_document_is_searched_for_its_prose(saved, streamed):
    content = json.dumps(
        {"ids": ["ab"] * 500, "data": [{"body": A}] * 50, "more": [{"note": B}] * 9}, ensure_ascii=False
    )
    corpus = saved("a", content)
    assert read(corpus) == [A] * 50 and "“more.note”" in str(describe(corpus).notes[-1])
    assert read(saved("a", content, field="note")) == [B] * 9
    with pytest.raises(ColumnError, match="no column “nothing”"):
        read(saved("a", content, field="nothing"))


def test_errors_in_a_streamed_document(saved, streamed):
    start = '{"data": [' + f'{{"text": "{A}"}},\n' * 100
    report = describe(corpus := saved("a.json", start + r'{"text": "\ud83d\u0041\\ud83d \ude00"}]}'))
    assert read(corpus)[-1] == "\ufffdA\\ud83d \ufffd" and report.repairs == {"surrogates": 2}
    for end, cause in {
        '{"text": "가': "ends before it is complete",
        "{text}]}": "line 101: not valid JSON",
        "[" * 2000: "64 levels",
        f'{{"text": "{A * 99}"}}]}}': "longer than the limit",
    }.items():
        with pytest.raises(InputError, match=cause):
            read(saved("a.json", start + end))


def test_a_field_that_also_takes_ids_gives_a_warning(saved):
    def warnings(turn):
        content = json.dumps({"document": [{"utterance": [turn] * 2}]})
        corpus = Corpus(val=saved("a.json", content).train, field="utterance")
        return list(map(str, describe(corpus).warnings))

    [warning] = warnings({"id": "SDRW.1.1", "form": A, "start": 1.5})
    assert "“document.utterance.id”" in warning
    assert "“document.utterance.form”" in warning
    assert not warnings({"question": A, "answer": "그렇다"})
    assert not warnings({"id": "SDRW.1.1", "text": A})


@pytest.mark.parametrize("count", [1, 300])
def test_what_pandas_and_crawlers_write_is_read_at_any_size(saved, streamed, count):
    record = f'{{"text": "{A}\t끝", "score": NaN, "most": -Infinity}}, {{"text": NaN}}'
    records = ", ".join([record] * count)
    for name, content in {
        "object.json": f'{{"data": [{records}]}}',
        "array.json": f"[{records}]",
        "lines.jsonl": records.replace("}, {", "}\n{"),
    }.items():
        assert read(saved(name, content)) == [f"{A}\t끝"] * count, name


def test_long_strings_in_a_large_object_are_parsed_only_a_few_times(saved, monkeypatch):
    texts = [f"{n} {A} " * 130_000 for n in range(5)]
    content = json.dumps({"data": [{"text": text} for text in texts]}, ensure_ascii=False)
    parse, tries = json_parser._PARSER.raw_decode, []
    monkeypatch.setattr(json_parser._PARSER, "raw_decode", lambda *a, **k: tries.append(1) or parse(*a, **k))
    assert len(content.encode()) > limits.MAX_RECORD_BYTES
    assert read(saved("a.json", content)) == texts
    assert len(tries) < 30


@pytest.mark.parametrize("spaces", range(1000, 1128, 10))
def test_a_number_is_not_cut_where_a_block_ends(saved, streamed, spaces):
    texts = json.dumps([{"form": A}] * 60, ensure_ascii=False)
    content = f'{{"p": {texts},{" " * spaces}"n": 1234567890.125e+10, "end": 1}}'
    assert read(saved("a.json", content, field="form")) == [A] * 60


def test_a_large_object_with_the_key_text_is_read_though_it_has_no_prose(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(archives, "BLOCK_BYTES", 128)
    texts = ["가" * 100] * 9
    assert list(saved("a.json", json.dumps({"text": texts}, ensure_ascii=False)).texts("all")) == texts
