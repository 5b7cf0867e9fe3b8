"""A parallel table as people save it gives the same sentences, or a message that names the cause."""

import csv
import gzip
import io
import unicodedata

import openpyxl
import pytest

from mmkit import limits
from mmkit.errors import InputError
from mmkit.languages.figures import language_name
from mmkit.languages.table import read_parallel_table

KOREAN = ["똠얌꿍을 먹었어요.", '"네, 맞아요"라고 했다.', "첫 줄이고\n둘째 줄이다.", "내일 봐요!"]
ENGLISH = [
    "I had the tom yum.",
    'She said, "Yes, that is right."',
    "This is one line\nand another.",
    "See you!",
]
ROWS = list(map(list, zip(KOREAN, ENGLISH, strict=True)))
HEADED = [["ko", "en"], *ROWS]


def delimited(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_as(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_parallel_table(tmp_path / name)

    return read_as


FORMS = {
    "plain.csv": delimited(HEADED),
    "tabs.tsv": delimited(HEADED, "\t"),
    "semicolons.csv": delimited(HEADED, ";", "\r\n").encode("utf-8-sig"),
    "윈도우.csv": delimited([["한국어", "영어"], *ROWS], end="\r\n").encode("cp949"),
    "unicode.txt": delimited([[" Korean ", "ENGLISH"], *ROWS], "\t", "\r\n").encode("utf-16"),
    "mac.csv": unicodedata.normalize("NFD", delimited([["한국어 문장", "영어 문장"], *ROWS])),
    "titled.csv": delimited([["Korean and English, 2024"], [], *HEADED[:3], ["", ""], *HEADED[3:]]),
    "swapped.csv": delimited([["en-US", "ko_KR"], *(row[::-1] for row in ROWS)]),
    "extras.csv": delimited([["id", "ko", "ko length", "en"], *([7, ko, len(ko), en] for ko, en in ROWS)]),
    "joined.csv": delimited(HEADED[:3] + HEADED[:1] + HEADED[3:]),
    "headless.tsv": delimited(ROWS, "\t"),
    "source.csv": delimited([["source", "target"], *ROWS]),
    "packed.csv.gz": gzip.compress(delimited(HEADED).encode()),
    "original.xlsx": workbook(
        [["SID", "분류", "원문", "번역문"], *([n, "일상 대화", *row] for n, row in enumerate(ROWS))]
    ),
    "sheets.xlsx": workbook([["About this file"]], HEADED[:3], [HEADED[0], *HEADED[3:]]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sentences(read, name):
    text = read(name, FORMS[name])
    assert (text.name, list(text.sentences.items())) == (name, [("ko", KOREAN), ("en", ENGLISH)])


def test_cells_stay_text(read):
    text = read("a.csv", "ko,en\n없음,NA\n공공칠,007\n빈 값,null\n가나,one two\n")
    assert text.sentences["en"] == ["NA", "007", "null", "one two"]


def test_other_languages_are_taken_by_their_code(read):
    text = read("a.csv", "sv,zh-CN,zh-TW,en\ngod morgon,早上好,早安,good morning\n")
    assert list(text.sentences) == ["en", "zh", "sv", "zh-TW"]
    assert list(read("a.csv", "sv,en\ngod morgon,good morning\n").sentences) == ["en", "sv"]


def test_what_was_guessed_or_left_out_is_said(read):
    notes = " ".join(
        map(str, read("a.csv", delimited([*ROWS, ["혼자 남은 문장", ""]]).encode("cp949")).notes)
    )
    assert all(part in notes for part in ("CP949", "#1 = ko, #2 = en", "missing: 1 (the first is row 7)"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no English column"),
        ("ko,ja\n안녕,こんにちは\n", "no English column"),
        ("좋은 아침,Guten Morgen\n잘 자요,Gute Nacht\n", "Column #2 .* do not show that it is English"),
        ("ko,en\n", "no row with a sentence"),
        ("en,ko\n안녕,Hello\n", "headings are swapped"),
        ("ko,en,English\n안녕,Hello,Hi\n", "the same language"),
        ("ko,en\n안녕,Hello\n네, 맞아요,Yes\n", "line 3: .* needs quotation marks"),
        ('ko,en\n안녕,Hello\n"열린 따옴표,Yes\n', "line 3: .* Correct or delete that row"),
        (workbook([["ko", "en"], ["안녕", "Hello"], ["#NAME?", "Hi"], ["네", "Yes"]]), "row 3: .*#NAME"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "xlsx",
)
def test_a_table_that_cannot_be_used_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read("a.csv" if isinstance(content, str) else "a.xlsx", content)


def test_the_limit_is_stated(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARALLEL_ROWS", 3)
    with pytest.raises(InputError, match="more than 3 rows"):
        read("a.csv", delimited(HEADED))


def test_the_command_takes_a_table(mm, tmp_path):
    (tmp_path / "mine.csv").write_bytes(delimited(HEADED).encode())
    korean = mm("parity", "bytes", "--table", tmp_path / "mine.csv", "--json").json["ko"]
    assert (korean["text"], korean["tokens"]) == ("mine.csv", len("".join(KOREAN).encode()))
    missing = mm("parity", "bytes", "--table", tmp_path / "none.csv")
    assert (missing.status, missing.out, "none.csv" in missing.err) == (2, "", True)


SHORT = [
    ["안녕하세요.", "Hello there."],
    ["감사합니다.", "Thanks a lot."],
    ["좋은 아침이에요.", "Good morning."],
]
SHORT += [
    ["배가 고파요.", "I am hungry."],
    ["저는 학생입니다.", "I am a student."],
    ["어디 가세요?", "Where do we go?"],
]
WORDS = [["안녕", "Hello"], ["네", "Yes"], ["미안", "Sorry"], ["사과", "Apple"]]
ABOUT_LANGUAGES = [
    ["한국 사람도 해요?", "Koreans speak English?"],
    ["한국어 좋아요", "I like English"],
    ["한국어", "English"],
    ["영어 해요?", "Try it"],
]


@pytest.mark.parametrize(
    "header", [[], [["원문", "번역문"]], [["원문", "target"]], [["한국어", "translation"]]]
)
@pytest.mark.parametrize("rows", [SHORT, WORDS], ids=["short", "words"])
def test_short_pairs_are_told_by_their_script(read, header, rows):
    text = read("a.csv", delimited(header + rows))
    assert list(map(list, zip(*text.sentences.values(), strict=True))) == rows


@pytest.mark.parametrize("place", [1, 4, 6])
@pytest.mark.parametrize("pair", ABOUT_LANGUAGES, ids=lambda pair: pair[1])
def test_a_pair_about_languages_is_no_header(read, pair, place):
    rows = [*SHORT[:place], pair, *SHORT[place:]]
    assert read("a.csv", delimited([["원문", "번역문"], *rows])).sentences["en"] == [en for _, en in rows]


def test_labelled_rows_above_the_header_are_left_out_and_said(read):
    text = read("a.csv", delimited([["작성자", "Kim"], *HEADED]))
    assert (text.sentences["en"], "The header is in row 2" in str(text.notes[-1])) == (ENGLISH, True)


@pytest.mark.parametrize(
    ("code", "name", "word"),
    [
        ("it", "Italian", "Ciao"),
        ("pt", "Portuguese", "Olá"),
        ("nl", "Dutch", "Hallo"),
        ("pl", "Polish", "Cześć"),
        ("tr", "Turkish", "Merhaba"),
        ("hi", "Hindi", "नमस्ते"),
    ],
)
def test_a_language_is_known_by_its_code_and_its_name(read, code, name, word):
    for heading in (code, code.upper(), name, f"text_{code}"):
        assert read("a.csv", f"en,{heading}\nHi,{word}\n").sentences == {"en": ["Hi"], code: [word]}
    assert str(language_name(code)) == name


def test_another_encoding_can_be_named(mm, tmp_path):
    (tmp_path / "ru.csv").write_bytes("ru,en\nПривет,Hello\n".encode("cp1251"))
    ran = mm("parity", "bytes", "--table", tmp_path / "ru.csv", "--encoding", "cp1251", "--json")
    assert ran.json["ru"]["tokens"] == len("Привет".encode())
    ran = mm("parity", "bytes", "--table", tmp_path / "ru.csv", "--encoding", "cyrilic")
    assert (ran.status, "no encoding called" in ran.err) == (2, True)


def test_a_column_headed_it_is_not_taken_for_english(tmp_path):
    (path := tmp_path / "a.csv").write_text("ko,it\n안녕,Ciao\n감사합니다,Grazie\n", encoding="utf-8")
    with pytest.raises(InputError, match="English"):
        read_parallel_table(path)
