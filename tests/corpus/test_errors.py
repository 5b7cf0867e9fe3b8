"""Broken records, damaged files and the limits: each is one message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.decoding import detect_encoding
from mmkit.corpus.report import describe
from mmkit.errors import InputError

ONE, TWO = "첫째 문장입니다", "둘째 문장입니다"
PROSE = "".join(f"{n * n}번째 문장\n" for n in range(3000)).encode()


def error_of(corpus):
    with pytest.raises(InputError) as raised:
        list(corpus.texts("all"))
    assert raised.value.message.render("ko") != str(raised.value)
    return str(raised.value)


def between(line):
    return f'{{"text": "{ONE}"}}\n\n'.encode() + line + f'\n{{"text": "{TWO}"}}\n'.encode()


def zipped(content, name="a.txt"):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


def parquet(texts):
    pq.write_table(pa.table({"text": texts}), out := io.BytesIO())
    return out.getvalue()


def xlsx(text):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append([text])
    book.save(out := io.BytesIO())
    return out.getvalue()


BROKEN_AT_LINE_3 = {
    "cut.jsonl": (between(b'{"text": "abc'), "not valid JSON"),
    "two.jsonl": (between(b'{"text": "a"},{"text": "b"}'), "not valid JSON"),
    "key.jsonl": (between(b'{"body": "abc"}'), "no “text”"),
    "number.jsonl": (between(b'{"text": 5}'), "neither a string"),
    "bare.jsonl": (between(b"5"), "neither an object"),
    "turn.jsonl": (between(b'{"messages": [{"role": "user"}]}'), "“content”"),
    "bytes.jsonl": (between(b'{"text": "\xff"}'), "not valid UTF-8"),
    "deep.jsonl": (between(b'{"text": "a", "x": ' + b"[" * 64 + b"]" * 64 + b"}"), "64 levels"),
    "abyss.jsonl": (between(b"[" * 100_000), "64 levels"),
    "number.json": (f'[{{"text": "{ONE}"}},\n\n{{"text": 5}},\n{{"text": "{TWO}"}}]', "neither a string"),
    "bytes.json": (
        b'[{"text": "%b"},\n\n{"text": "\xff"},\n{"text": "%b"}]' % (ONE.encode(), TWO.encode()),
        "not valid UTF-8",
    ),
    "bytes.txt": (f"{ONE}\n\n".encode() + b"\xb0\xa1\n" + TWO.encode(), "not valid UTF-8"),
    "cp949.txt": (f"{ONE}\n\n".encode("cp949") + b"\xff\n" + TWO.encode("cp949"), "not valid CP949"),
    "bytes.csv": (f"text\n{ONE}\n".encode() + b"\xff\n" + TWO.encode(), "not valid UTF-8"),
    "wide.csv": (f"id,text\n1,{ONE}\n2,따옴표, 없음\n3,{TWO}\n", "2 columns, but this row has 3"),
    "short.csv": (f"text,id\n{ONE},1\n줄바꿈\n{TWO},3\n", "2 columns, but this row has 1"),
    "quote.csv": (f'id,text\n1,{ONE}\n2,"안 닫음\n3,{TWO}\n', "quotation mark"),
}


@pytest.mark.parametrize("name", BROKEN_AT_LINE_3)
def test_a_broken_record_stops_the_run_or_is_counted(saved, name):
    content, cause = BROKEN_AT_LINE_3[name]
    encoding = "utf-8" if name == "bytes.txt" else None  # it mixes two encodings in three words
    message = error_of(saved(name, content, encoding=encoding))
    assert message.startswith(f"{name}, line 3: ") and cause in message and "--skip-bad" in message
    lenient = saved(name, content, encoding=encoding, skip_bad=True)
    assert list(lenient.texts("all")) == [ONE, TWO]
    assert describe(lenient).repairs["skipped"] == 1


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("euc-jp", "今日は学校で勉強しました。"),
        ("shift-jis", "今日は学校で日本語と歴史を勉強しました。"),
        ("gbk", "我们今天在学校里学习中文和历史，老师说明天要考试。"),
        (
            "cp1252",
            "Le café était fermé. Nous sommes allés à l'hôtel près de la forêt. Où est la clé ? Ça coûte cher.",
        ),
        ("johab", "오늘은 학교에서 공부했습니다."),
        ("iso2022-kr", "오늘은 학교에서 공부했습니다."),
        ("cp949", "안녕"),
        ("utf-16", "네"),
        ("utf-8", "네"),
    ],
)
def test_one_short_line_reads_right_in_its_encoding(saved, encoding, line):
    assert list(saved("a.txt", f"{line}\n".encode(encoding)).texts("all")) == [line]


@pytest.mark.parametrize("encoding", ["cp949", "johab", "utf-8", "utf-16"])
def test_short_and_repetitive_korean_is_read(saved, encoding):
    lines = [re.sub("[^가-힣 ]", "", text)[:20] for text in list(Corpus().texts("val"))[::4]]
    for text in (PROSE.decode(), *lines):
        assert detect_encoding(text.encode(encoding), "a.txt").replace("_", "-") == encoding, text
    assert list(saved("a.txt", PROSE.decode().encode(encoding)).texts("all")) == PROSE.decode().splitlines()


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_one_damaged_byte_never_changes_the_encoding(saved, encoding):
    content = "\n".join(list(Corpus().texts("val"))[:30]).encode(encoding, "ignore")
    for at in range(1, 1200, 31):
        assert "--encoding" in error_of(saved("a.txt", content[:at] + b"\x80" * 3 + content[at:]))


def test_damaged_cp949_that_is_valid_chinese_is_refused(saved):
    content = " ".join(list(Corpus().texts("val"))[:3]).encode("cp949", "ignore")
    assert "--encoding" in error_of(saved("a.txt", b"\xc9\xbd" + content))


def test_an_encoding_is_not_changed_by_a_quoted_declaration_or_one_damaged_byte(saved):
    assert list(saved("a.txt", "<meta charset=gb2312>").texts("all")) == ["<meta charset=gb2312>"]
    lines = ["Mostly English."] * 99 + ["했다."]
    content = "\n".join(lines).encode() + b"\n\xff\n"
    assert list(saved("a.txt", content, skip_bad=True).texts("all")) == lines


def test_bytes_in_no_encoding_are_refused_with_the_option_that_names_one(saved):
    assert "--encoding" in error_of(saved("a.txt", bytes(range(256)) * 4))


def test_a_damaged_byte_far_into_a_file_is_one_broken_record(saved):
    assert "line 3001: its bytes are not valid UTF-8" in error_of(saved("a.txt", PROSE + b"\xff\n" + PROSE))


def test_any_encoding_can_be_named(saved):
    text = "今日は学校で日本語と歴史を勉強しました。"
    assert list(saved("a.txt", text.encode("cp932"), encoding="cp932").texts("all")) == [text]
    assert "utf-16-le" in error_of(saved("a.txt", text.encode("utf-16-le"), encoding="utf-16"))
    for name in ("klingon", "hex", "rot13", "a\0"):
        with pytest.raises(InputError, match="no encoding called"):
            saved("a.txt", "", encoding=name)


def test_zstd_with_a_long_window_is_read(saved):
    parameters = zstandard.ZstdCompressionParameters(window_log=31, enable_ldm=True)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    packed = packer.compress(PROSE) + packer.flush()
    assert zstandard.get_frame_parameters(packed).window_size == 2**31
    assert list(saved("a.txt.zst", packed).texts("all")) == PROSE.decode().splitlines()


def test_a_strict_workbook_is_refused_by_name(saved):
    workbook = '<workbook xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main" conformance="strict"/>'
    assert "Strict Open XML" in error_of(saved("a.xlsx", zipped(workbook, "xl/workbook.xml")))


def test_line_numbers_hold_across_blocks_and_quoted_line_breaks(saved, monkeypatch):
    monkeypatch.setattr(archives, "BLOCK_BYTES", 101)
    assert "line 501:" in error_of(saved("a.jsonl", '{"text": "가나"}\r\n' * 500 + "{"))
    assert "line 1002:" in error_of(saved("a.csv", "id,text\r\n" + '1,"가\r\n나"\r\n' * 500 + "1,2,3"))
    assert "line 502:" in error_of(saved("a.json", "[\n" + '{"text": "가나"},\n' * 500 + "{text}]"))


def test_a_json_array_that_is_cut_short_cannot_be_skipped(saved):
    for content in ('[{"text": "가"}, {"text": "나', '[{"text": "가"},'):
        assert "ends before it is complete" in error_of(saved("a.json", content, skip_bad=True))


PACKED = {
    "a.txt.gz": gzip.compress(PROSE),
    "a.txt.zst": zstandard.compress(PROSE),
    "a.txt.bz2": bz2.compress(PROSE),
    "a.txt.xz": lzma.compress(PROSE),
    "a.zip": zipped(PROSE),
    "a.parquet": parquet(PROSE.decode().split("\n")),
    "a.xlsx": xlsx(ONE),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_truncated_file_is_never_read_as_a_shorter_one(saved, name):
    for kept in (12, len(PACKED[name]) // 2, -3):
        assert f"{name} is damaged or cut short" in error_of(saved(name, PACKED[name][:kept], skip_bad=True))


@given(st.sampled_from(sorted(PACKED)), st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_damage_anywhere_gives_text_or_a_message(saved, name, at, noise):
    content, at = PACKED[name], at % len(PACKED[name])
    try:
        texts = list(saved(name, content[:at] + noise + content[at + len(noise) :]).texts("all"))
    except InputError as error:
        assert name in str(error)
    else:
        assert all(text.strip() for text in texts)


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.json", "a.csv", "a.tsv"])
def test_an_empty_corpus_says_so(saved, name):
    for content in ("", "\ufeff", "\n \r\n", {"a.json": "[]", "a.csv": "id,text\n"}.get(name, "\n")):
        assert error_of(saved(name, content)).startswith(f"The corpus is empty: {name}")


def test_a_corpus_of_broken_records_names_the_first(saved):
    assert "broken records (2) are skipped. The first: a.jsonl, line 1" in error_of(
        saved("a.jsonl", "가\n나", skip_bad=True)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7\n", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "hwp"),
        (bytes(range(256)) * 4, "not a text file"),
        (zipped("", "picture.png"), "no corpus file"),
        (b"<!DOCTYPE html><html>", "web page"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a"))))), "layers deep"),
    ],
    ids=range(6),
)
def test_other_kinds_of_file_are_refused(saved, content, cause):
    assert cause in error_of(saved("data.csv", content))


@pytest.mark.parametrize(
    "pack", [gzip.compress, zstandard.compress, zipped, lambda b: parquet([b.decode()] * 64)]
)
def test_a_file_that_unpacks_too_far_is_refused(saved, monkeypatch, pack):
    monkeypatch.setattr(limits, "MIN_UNPACK_ALLOWANCE_BYTES", 2**18)
    assert "unpacks to more than its limit" in error_of(saved("bomb", pack("가나다\n".encode() * 100_000)))


def test_a_bomb_is_refused_before_its_records_are_read(saved, monkeypatch):
    monkeypatch.setattr(limits, "MIN_UNPACK_ALLOWANCE_BYTES", 2**24)
    bomb, steps = saved("a.txt.gz", gzip.compress("가나다라마바사\n".encode() * 10**6)), []
    with pytest.raises(InputError, match="16 MiB"):
        list(bomb.batches("all", steps.append))
    assert len(steps) < 8  # of the 32 blocks below the limit


def test_repetitive_text_below_the_limit_is_read_whole(saved):
    for pack in (gzip.compress, zstandard.compress):
        assert len(list(saved("a", pack("가나다라마바사\n".encode() * 10**5)).texts("all"))) == 10**5


def test_the_longest_record_is_read_and_a_longer_one_is_not(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 3000)
    monkeypatch.setattr(archives, "BLOCK_BYTES", 256)
    for name, write in {
        "a.txt": "\n".join,
        "a.jsonl": lambda texts: "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts),
        "a.csv": lambda texts: "\n".join(["text", *texts]),
        "a.parquet": parquet,
    }.items():
        fits, too_long = [ONE, "가" * 990, TWO], [ONE, "가" * 1001, TWO]
        assert list(saved(name, write(fits)).texts("all")) == fits
        assert "longer than the limit" in error_of(saved(name, write(too_long)))
        assert list(saved(name, write(too_long), skip_bad=True).texts("all")) == [ONE, TWO]
    assert "longer than the limit" in error_of(saved("a.json", json.dumps(["가" * 9000])))


def test_json_as_deep_as_the_limit_is_read(saved):
    line = '{"text": "가", "x": ' + "[" * 63 + "]" * 63 + "}"
    assert list(saved("a.jsonl", line).texts("all")) == ["가"]


def test_two_values_on_one_line_do_not_pass_as_two_lines(saved):
    assert "line 2: not valid JSON" in error_of(
        saved("a.jsonl", '{"text": "가"}\n{"text": "나"}, {"text": "다"}\n')
    )


def test_a_list_of_unnamed_values_is_refused(saved):
    assert "unnamed values" in error_of(saved("rows.json", json.dumps([[ONE, "pos"], [TWO, "neg"]])))
