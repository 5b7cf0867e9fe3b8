"""Every way of saving the same text reads as that text."""

import bz2
import codecs
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather

from mmkit.corpus import archives
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import describe
from mmkit.errors import InputError

LINES = [
    "똠방각하가 왔다.",
    "NA",
    "null",
    "007",
    ' 앞뒤 공백, 그리고 "인용"; 끝 ',
    '"대박" 영화였다',
    "True",
    "1e5",
]
TEXTS = [*LINES, "첫 줄\n\n둘째\t줄"]


def jsonl(records, **options):
    return "".join(json.dumps(record, **{"ensure_ascii": False, **options}) + "\n" for record in records)


def delimited(rows, **dialect):
    csv.writer(out := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), out := io.BytesIO())
    return out.getvalue()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


RECORDS = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]
ROWS = [["id", "text", "label"], *([n, text, n % 2] for n, text in enumerate(TEXTS))]
COLUMN = [["text"], *([text] for text in TEXTS)]
TITLE = [["리뷰 모음, 2024년"], ["내려받은 날", "2024-05-01"], []]
TURNS = [{"role": "user", "content": text} for text in TEXTS]
TEXT_FILES = {
    "clean.jsonl": jsonl(RECORDS),
    "escaped.jsonl": jsonl(RECORDS, ensure_ascii=True),
    "no final line end.jsonl": jsonl(RECORDS).rstrip(),
    "blank rows.jsonl": "\n" + jsonl(RECORDS).replace("}\n", "}\n \n"),
    "key case.jsonl": jsonl({("Text", " TEXT ")[n % 2]: text} for n, text in enumerate(TEXTS)),
    "only text key.jsonl": jsonl({"id": f"ab{n}", "문장": text} for n, text in enumerate(TEXTS)),
    "nested extras.jsonl": jsonl({"text": text, "meta": {"tags": ["a"]}} for text in TEXTS),
    "conversations.jsonl": jsonl([{"conversations": TURNS[:4]}, {"conversations": TURNS[4:]}]),
    "messages.jsonl": jsonl([{"text": TEXTS[0]}, {"messages": TURNS[1:]}]),
    "parts.jsonl": jsonl({"messages": [{"content": [{"type": "text", "text": text}]}]} for text in TEXTS),
    "lines.json": jsonl(RECORDS),
    "lines.txt": jsonl(RECORDS),
    "array.json": json.dumps(RECORDS, ensure_ascii=False),
    "array.jsonl": json.dumps(RECORDS, ensure_ascii=False, indent=2),
    "strings.json": json.dumps(TEXTS, ensure_ascii=False),
    "wrapped.json": json.dumps({"version": "v1", "data": RECORDS}, ensure_ascii=False, indent=2),
    "indented.jsonl": jsonl(RECORDS, indent=2),
    "한글 이름.CSV": delimited(ROWS),
    "semicolons.csv": delimited(ROWS, delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "all quoted.csv": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "title.csv": delimited([*TITLE, ["id", " TEXT ", "label"], *ROWS[1:], ["", "", ""]]),
    "title, other name.csv": delimited([*TITLE, ["번호", "후기", "점수"], *ROWS[1:]], delimiter=";"),
    "no header.csv": delimited(ROWS[1:]),
    "joined.csv": delimited([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "one column.csv": delimited(COLUMN),
    "one column, title.csv": delimited([TITLE[0], ["Text"], *COLUMN[1:]], delimiter=";"),
    "table.tsv": delimited(ROWS, delimiter="\t"),
    "unicode text.txt": delimited(ROWS, delimiter="\t"),
}
CLEAN = jsonl(RECORDS).encode()
BINARY_FILES = {
    "a.jsonl.gz": gzip.compress(CLEAN[:40]) + gzip.compress(CLEAN[40:]),
    "a.jsonl.zst": zstandard.compress(CLEAN[:40]) + zstandard.compress(CLEAN[40:]),
    "a.jsonl.bz2": bz2.compress(CLEAN),
    "a.csv.xz": lzma.compress(delimited(ROWS).encode("cp949")),
    "already unpacked.jsonl.gz": CLEAN,
    "a.zip": zipped(
        {
            "자료/2.jsonl.gz": gzip.compress(jsonl(RECORDS[3:]).encode()),
            "자료/1.xlsx": workbook(a=ROWS[:4]),
            "__MACOSX/자료/._1.xlsx": b"\0\5",
            "README.md": "읽지 않는다",
        }
    ),
    "a.xlsx": workbook(a=ROWS),
    "later sheet.xlsx": workbook(notes=[["설명입니다."]], data=[*TITLE, *([None, *row] for row in ROWS)]),
    "two sheets.xlsx": workbook(a=ROWS[:4], b=[ROWS[0], *ROWS[4:]]),
    "a.parquet": parquet(id=range(len(TEXTS)), Text=TEXTS),
    "chat.parquet.gz": gzip.compress(parquet(messages=[TURNS[:2], TURNS[2:]])),
}
ENCODINGS = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 (BOM)": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16-BE": lambda text: text.encode("utf-16-be"),
    "CP949": lambda text: text.replace("\n", "\r\n").encode("cp949"),
}


def read(corpus):
    return list(corpus.texts("all"))


@pytest.mark.parametrize("name", TEXT_FILES)
def test_text_formats_in_every_encoding(saved, name):
    for encoding, encode in ENCODINGS.items():
        assert read(saved(name, encode(TEXT_FILES[name]))) == TEXTS, encoding
    assert read(saved(name, unicodedata.normalize("NFD", TEXT_FILES[name]))) == TEXTS


@pytest.mark.parametrize("name", BINARY_FILES)
def test_packed_and_binary_formats(saved, name):
    assert read(saved(name, BINARY_FILES[name])) == TEXTS


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_plain_text_and_its_reported_encoding(saved, encoding):
    corpus = saved("말뭉치.txt", ENCODINGS[encoding]("\n".join(LINES)))
    assert read(corpus) == LINES
    assert [(file.encoding, file.crlf) for file in describe(corpus).files] == [
        (encoding, encoding == "CP949")
    ]


@pytest.mark.parametrize("late", ["똠방각하", "치즈"])  # CP949's 치 is valid UTF-8 too
def test_cp949_whose_first_hangul_comes_late(saved, late):
    lines = ["x" * (2 * archives.BLOCK_BYTES - 3), late]
    assert read(saved("late.txt", "\n".join(lines).encode("cp949"))) == lines


def test_only_line_ends_end_a_record(saved):
    text = "가\u2028나\u2029다\x85라\x0c마\x0b바"
    for name, content in {
        "a.jsonl": jsonl([{"text": text}]),
        "a.txt": text,
        "a.csv": f"text\n{text}",
    }.items():
        assert read(saved(name, content.encode("utf-8-sig") + b"\r\n")) == [text]


def test_joined_files_keep_no_byte_order_mark(saved):
    assert read(saved("a.txt", "\ufeff하나\r둘\r\n\ufeff셋\n")) == ["하나", "둘", "셋"]


def test_quotation_marks_in_a_raw_tsv_are_text(saved):
    for texts in (['"열고 안 닫음', "사이", '끝에서 닫음" 아님'], ['"통째로 인용"', "보통 문장"]):
        content = "id\tdocument\tlabel\n" + "".join(f"{n}\t{text}\t1\n" for n, text in enumerate(texts))
        assert read(saved("ratings.txt", content)) == read(saved("ratings.tsv", content)) == texts


def test_prose_is_not_mistaken_for_a_table_or_json(saved):
    for lines in (
        ["[속보] 비가 온다", "{중괄호} 안"],
        ["네, 그래요", "아니, 싫어"],
        ["text", "내용"],
        ["가\t나", "다\t라"],
    ):
        assert read(saved("a.txt", "\n".join(lines))) == lines


def test_a_record_that_says_text_is_not_the_header(saved):
    assert read(saved("a.csv", "sentence\n첫 문장\ntext\n끝 문장\n")) == ["첫 문장", "text", "끝 문장"]


def test_a_first_sentence_is_not_a_header(saved):
    assert read(saved("a.csv", "오늘 날씨 좋다\n내일은, 비\n")) == ["오늘 날씨 좋다", "내일은, 비"]


def test_a_space_after_each_separator_is_not_text(saved):
    assert read(saved("a.csv", 'id, text\n1, 가나\n2,"다, 라"\n3, "마, 바"\n')) == [
        "가나",
        "다, 라",
        "마, 바",
    ]
    assert read(saved("a.csv", "id, TEXT \n1, 가나\n")) == [" 가나"]


def test_the_source_of_a_translation_is_text(saved):
    with pytest.raises(ColumnError, match="“source”, “target”"):
        read(saved("a.csv", "source,target\n비가 온다,It rains\n눈이 온다,It snows\n"))


def test_spreadsheet_cells_read_as_they_are_shown(saved):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(a=[["text"], [7], [2024], [True], ["가_x000D_\n나"], ["#NAME?"]]))
    )
    book.active["A2"].number_format = "000"
    book.save(out := io.BytesIO())
    assert read(saved("a.xlsx", out.getvalue(), skip_bad=True)) == ["007", "2024", "TRUE", "가\n나"]
    with pytest.raises(InputError) as raised:
        read(saved("a.xlsx", out.getvalue()))
    assert "a.xlsx, row 6: the cell holds the formula error #NAME?" in str(raised.value)


QA = [["id", "Q", "A"], [1, "밥 먹었어?", "아직이요."]]
QA_FILES = {
    "a.csv": delimited(QA),
    "a.jsonl": jsonl([dict(zip(*QA, strict=True))]),
    "a.xlsx": workbook(a=QA),
    "sheets.xlsx": workbook(a=[row[:2] for row in QA], b=[row[2:] for row in QA]),
    "a.parquet": parquet(**{name: [cell] for name, cell in zip(*QA, strict=True)}),
}


@pytest.mark.parametrize("name", QA_FILES)
def test_several_text_columns_are_named_and_one_can_be_chosen(saved, name):
    content = QA_FILES[name]
    with pytest.raises(ColumnError) as raised:
        read(saved(name, content))
    assert raised.value.columns == ("Q", "A")
    assert "“Q”, “A”" in str(raised.value) and "--field" in str(raised.value)
    assert read(saved(name, content, field="a")) == ["아직이요."]
    assert "Q (55%): 밥 먹었어?" in str(raised.value)
    assert read(saved(name, content, field=["A", "Q"])) == QA[1][1:]
    for field in ("answer", ["Q", "answer"]):
        with pytest.raises(ColumnError, match="no column “answer”"):
            read(saved(name, content, field=field))


def test_two_columns_of_one_name_are_chosen_by_number(saved):
    content = "text,text\n왼쪽,오른쪽\n"
    with pytest.raises(ColumnError) as raised:
        read(saved("a.csv", content))
    assert [read(saved("a.csv", content, field=name)) for name in raised.value.columns] == [
        ["왼쪽"],
        ["오른쪽"],
    ]


def test_word_counts_are_listed_but_are_not_text(saved):
    corpus = saved("counts.parquet", parquet(word=["가나"], count=[3]))
    assert len(corpus.files("all")) == 1 and corpus.fingerprint("all")
    with pytest.raises(InputError, match="holds word counts"):
        read(corpus)


def test_names_in_a_korean_windows_zip(saved):
    content = zipped({"ABCD.txt": "가나다"}).replace(b"ABCD", "뉴스".encode("cp949"))
    assert [batch.source for batch in saved("a.zip", content).batches("all")] == ["뉴스"]


@given(
    st.lists(st.text('가똠😀a1 ,;"\\[]{}\t\n\u2028', min_size=1).filter(str.strip), min_size=1, max_size=30),
    st.integers(64, 200),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_survives_wherever_the_blocks_are_cut(
    saved, monkeypatch, texts, block_bytes, encoding, line_end
):
    monkeypatch.setattr(archives, "BLOCK_BYTES", block_bytes)
    records, rows = [{"text": text} for text in texts], [["id", "text"], *enumerate(texts)]
    for name, content in {
        "a.jsonl": jsonl(records),
        "a.json": json.dumps(records, indent=1),
        "a.csv": delimited(rows),
        "b.csv": delimited(rows, delimiter=";"),
    }.items():
        assert read(saved(name, content.replace("\n", line_end).encode(encoding))) == texts, name


@pytest.mark.parametrize(
    "content",
    [
        "id,발화,label\n1,안녕 세상,text\n2,잘 가요,image\n",
        "발화,label\n안녕 세상,text\n잘 가요,text\n",
        "Text\nid,text\n1,안녕 세상\n2,잘 가요\n",
        "리뷰\n번호,내용\n1,안녕 세상\n2,잘 가요\n",
        "작성자,연구실\nid,text\n1,안녕 세상\n2,잘 가요\n",
        ",0\n0,안녕 세상\n1,잘 가요\n",
    ],
)
def test_the_header_is_told_from_titles_and_cells_that_look_like_it(saved, content):
    assert list(saved("a.csv", content).texts("all")) == ["안녕 세상", "잘 가요"]


def test_an_ambiguous_first_row_is_noted_and_can_be_settled(saved):
    short, long = "좋아요\n정말 재미있었다\n", "어떻게 보셨나요?\n정말 재미있었다\n"
    assert "--no-header" in str(describe(saved("a.csv", short)).notes[0])
    assert read(saved("a.csv", short, header=False)) == short.splitlines()
    assert "--header" in str(describe(saved("a.csv", long)).notes[0])
    assert read(saved("a.csv", long, header=True)) == ["정말 재미있었다"]
    assert read(saved("a.csv", "text\n가나\n", header=False)) == ["text", "가나"]
    assert read(saved("a.txt", "pos\t좋아요\npos\t최고\n", field="#2")) == ["좋아요", "최고"]
    assert read(saved("a.txt", "긍정\t굿\n부정\t별로\n", field="#2")) == ["굿", "별로"]
    assert read(saved("a.txt", "rating\treview\n5\t굿\n", field="#2")) == ["굿"]
    assert read(saved("a.csv", "id,Q,A\n1,가나,다라\n", field="#3")) == ["다라"]


def test_a_survey_has_its_question_for_a_header(saved):
    rows = [
        ["타임스탬프", "수업은 어땠나요? 자유롭게 적어 주세요."],
        ["2024. 3. 1 오후 3:00:00", "좋았어요."],
    ]
    for name, content in {"a.csv": delimited(rows), "a.xlsx": workbook(a=rows)}.items():
        assert read(saved(name, content)) == ["좋았어요."]
    without_a_score = delimited([["점수", rows[0][1]], ["-", "몰라요."], ["5", "좋았어요."]])
    assert read(saved("b.csv", without_a_score)) == ["몰라요.", "좋았어요."]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_dates_that_python_cannot_hold_are_no_obstacle(saved, name):
    never, day = pa.array([2**62], pa.timestamp("us", "Mars/Olympus")), pa.array([2**30], pa.date32())
    post = pa.StructArray.from_arrays([never, day, pa.array(["본문 한 줄입니다."])], ["at", "day", "body"])
    table, out = pa.table({"at": never, "day": day, "post": post}), io.BytesIO()
    (pq.write_table if name == "a.parquet" else feather.write_feather)(table, out)
    for field in (None, "body", "post.body"):
        assert read(saved(name, out.getvalue(), field=field)) == ["본문 한 줄입니다."]


GROUPED = [{"text": "가나", "분야": "뉴스", "source": "x"}, {"text": "다라", "분야": "대화", "source": "x"}]
GROUPED_ROWS = [list(GROUPED[0]), *(list(record.values()) for record in GROUPED)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", jsonl(GROUPED)),
        ("a.json", json.dumps({"data": [{"text": r["text"], "meta": {"분야": r["분야"]}} for r in GROUPED]})),
        ("a.csv", delimited(GROUPED_ROWS)),
        ("a.xlsx", workbook(a=GROUPED_ROWS)),
        ("a.parquet", parquet(**{key: [record[key] for record in GROUPED] for key in GROUPED[0]})),
    ],
    ids=range(5),
)
def test_records_are_grouped_by_any_column(saved, name, content):
    assert list(saved(name, content, group_by="분야").batches("all")) == [
        (["가나"], "뉴스"),
        (["다라"], "대화"),
    ]
    with pytest.raises(InputError, match="“domain” to group by"):
        read(saved(name, content, group_by="domain"))


def test_a_short_field_does_not_stand_in_for_nested_text(saved):
    chat = jsonl([{"model": "some-13b", "dialogue": [{"role": "user", "content": "오늘 뭐 먹지?"}]}])
    assert read(saved("a.jsonl", chat)) == ["오늘 뭐 먹지?"]
    assert list(saved("a.jsonl", chat, field="dialogue").texts("all")) == ["오늘 뭐 먹지?"]
    tagged = jsonl([{"body": "오늘 뭐 먹지?", "meta": {"topic": "점심 메뉴"}}])
    assert list(saved("b.jsonl", tagged).texts("all")) == ["오늘 뭐 먹지?"]


def test_a_table_of_records_and_chats_gives_both(saved):
    columns = {"text": [None, "하나"], "messages": [[{"role": "user", "content": "안녕"}], None]}
    lines = jsonl(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    for corpus in (saved("a.jsonl", lines), saved("a.parquet", parquet(**columns))):
        assert list(corpus.texts("all")) == ["안녕", "하나"]


def test_json_lines_named_json_can_skip_their_second_line(saved):
    corpus = saved("a.json", '{"text": "가"}\n{"text": "나\n{"text": "다"}\n', skip_bad=True)
    assert list(corpus.texts("all")) == ["가", "다"]


def test_read_as_documents_a_file_is_one_record_unless_it_is_a_long_list_of_lines(saved):
    letter = "안녕하세요.\n잘 지내시지요?\n\n또 쓰겠습니다."
    sentences = [f"{n}번째 문장입니다." for n in range(2000)]
    novel = "\n\n".join(sentences)
    assert read(saved("a.txt", letter + "\n", record="documents")) == [letter]
    assert read(saved("a.txt", novel, record="documents")) == [novel]
    assert read(saved("a.txt", "\n".join(sentences), record="documents")) == sentences
    assert read(saved("a.txt", f"{letter}\n\n" * 70_000, record="documents"))[:2] == letter.split("\n\n")
    assert read(saved("a.txt", delimited(ROWS, delimiter="\t"), record="documents")) == TEXTS


@pytest.mark.parametrize("name", ["a.tab", "a.TSV", "a.tab.gz"])
def test_a_file_that_reads_alone_reads_in_a_folder_and_a_zip(saved, tmp_path, name):
    content = delimited(ROWS, delimiter="\t")
    saved("folder/z.txt", "끝")
    assert read(saved(f"folder/{name}", content)) == read(saved("a.zip", zipped({name: content}))) == TEXTS
    assert read(Corpus(train=tmp_path / "folder")) == [*TEXTS, "끝"]


@pytest.mark.parametrize(
    ("name", "content", "option", "named"),
    [
        ("a.txt", "그냥 글", {"field": "#2"}, "--field"),
        ("a.txt", "그냥 글", {"header": True}, "--header"),
        ("a.txt", "그냥 글", {"group_by": "분야"}, "“분야” to group by"),
        ("a.jsonl", CLEAN, {"header": False}, "--no-header"),
        ("a.jsonl", CLEAN, {"record": "paragraph"}, "--record"),
        ("a.parquet", parquet(text=TEXTS), {"encoding": "cp949"}, "--encoding"),
        ("a.xlsx", workbook(a=ROWS), {"format": "csv"}, "--format"),
    ],
    ids=range(7),
)
def test_an_option_that_suits_no_file_is_refused(saved, name, content, option, named):
    with pytest.raises(InputError, match=named):
        saved(name, content, **option).refuse_unused_options()


def test_an_option_that_suits_only_the_validation_files_is_accepted(mm, saved):
    [train], [val] = saved("a.txt", "그냥 글").train, saved("b.csv", "Q,A\n가나,다라마\n").train
    assert mm("measure", "bytes", "--train", train, "--val", val, "--field", "A", "--json").json["chars"] == 3


def test_blank_rows_are_counted_in_and_after_the_rows_that_show_the_header(saved):
    content = "id,text\n,\n" + "1,아침에 창문을 열었다.\n" * 300 + "\n,\n2,끝\n"
    assert describe(saved("a.csv", content)).repairs == {"blank": 3}
