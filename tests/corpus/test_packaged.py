"""Corpora as their publishers pack and mark them up: archives, parts, documents, XML, TEI and transcripts."""

import gzip
import io
import json
import random
import shlex
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import describe
from mmkit.errors import InputError
from mmkit.store.workspace import Workspace, keep_upload

ONE, TWO, THREE = TEXTS = ["아침에 눈이 왔다.", "길이 미끄러웠다.", "그래서 천천히 걸었다."]
LINES = "\n".join(TEXTS)


def read(corpus):
    return list(corpus.texts("all"))


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files, packing="", **options):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode=f"w:{packing}", **options) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(content))
            archive.addfile(info, io.BytesIO(as_bytes(content)))
        link = tarfile.TarInfo("link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, next(iter(files))
        archive.addfile(link)
    return out.getvalue()


def docx(body, **more):
    xml = f'<w:document xmlns:w="w" xmlns:mc="mc"><w:body>{body}</w:body></w:document>'
    return zipped({"[Content_Types].xml": "", "word/document.xml": xml, **more})


def hwpx(*sections):
    files = {
        f"Contents/section{n}.xml": f'<hs:sec xmlns:hs="s" xmlns:hp="p">{section}</hs:sec>'
        for n, section in enumerate(sections)
    }
    return zipped({"mimetype": "application/hwp+zip", "Preview/PrvText.txt": "미리 보기", **files})


def parquet(**columns):
    pq.write_table(pa.table(columns), out := io.BytesIO())
    return out.getvalue()


def word(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def hancom(text):
    return f"<hp:p><hp:run><hp:t>{text}</hp:t></hp:run></hp:p>"


def tei(body):
    return (
        '<!DOCTYPE tei.2 SYSTEM "c:\\sgml\\tei2.dtd" [\n\t<!ENTITY % TEI.corpus "INCLUDE">\n]>\n\n<tei.2>\n'
        f"<teiHeader>\n<title>제목</title>\n<p>배포 안내</p>\n</teiHeader>\n<text>\n{body}\n</text>\n</tei.2>\n"
    )


def tagged(text):
    return "".join(f"BTAA0001-{n:08}\t{word}\t{word}/NNG + </SS\n" for n, word in enumerate(text.split()))


def spoken(text):
    lines = [
        '<u who="P1">',
        '<s n="1">',
        '<vocal desc="웃음"/>',
        *(f"{w}\t{w}/NNG" for w in text.split()),
        "</s>",
    ]
    return "".join(f"5CT_0013-{n:07}\t{line}\n" for n, line in enumerate(lines))


TMX = (
    '<?xml version="1.0" encoding="UTF-16"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx><header/><body>'
    + "".join(
        f'<tu><note>메모</note><tuv xml:lang="EN-US"><seg>Line {n}.</seg></tuv>\n'
        f'<tuv lang="ko-KR"><seg><bpt i="1">&lt;b&gt;</bpt><hi>{text}</hi></seg></tuv></tu>\n'
        for n, text in enumerate(TEXTS)
    )
    + "</body></tmx>"
)
OPUS = (
    '<?xml version="1.0" encoding="utf-8"?>\n<document id="7">\n{}<meta><year>1999</year></meta></document>'
)
FOLDER = {
    "d/train.ko": TWO,
    "d/train.en": "The road was slippery.",
    "d/valid.ko.gz": gzip.compress(THREE.encode()),
    "d/valid.en.gz": gzip.compress(b"So we walked."),
    "d/a.MD": ONE,
    "d/README.md": "설명",
    "d/README_ko.txt": "설명",
    "d/LICENSE.txt": "허락",
    "d/._a.md": b"\0\5",
    "d/align.xml": '<?xml version="1.0"?>\n<cesAlign><link xtargets="1;1"/></cesAlign>',
}
SAVED = {
    "a.tar": tarred(FOLDER),
    "a.tgz": tarred({"./a.txt": LINES}, "gz"),
    "a.tar.bz2": tarred(FOLDER, "bz2"),
    "a.tar.xz": tarred({"a.zip": zipped({"a.docx": docx("".join(map(word, TEXTS)))})}, "xz"),
    "a.tar.zst": zstandard.compress(tarred(FOLDER)),
    "a.zip": zipped(FOLDER),
    "a.hwpx": hwpx("", "", hancom(ONE), *[""] * 7, hancom(TWO) + hancom("") + hancom(THREE)),
    "a.tmx": TMX.encode("utf-16"),
    "subtitles.xml.gz": gzip.compress(
        OPUS.format("".join(f'<s id="1">\n  <time id="T1S"/>\n{text}\n</s>\n' for text in TEXTS)).encode()
    ),
    "tokenised.xml": OPUS.format("".join(f'<s id="1"><w>{t.replace(" ", "</w><w>")}</w></s>' for t in TEXTS)),
    "raw.txt": tei(
        f"<body>\n<head>{ONE}\n<p>{TWO}<note>주석</note>\n<P>그래서\n<hi rend=b>천천히</hi> 걸었다."
    ).encode("utf-16"),
    "tagged.txt": tei(
        f"<source>\n<date>\n{tagged('1993/06/08')}</date>\n<page>\n{tagged('19')}</page>\n</source>\n"
        + "".join(f"<p>\n{tagged(text)}</p>\n" for text in TEXTS)
    ),
    "parsed.txt": tei("".join(f"; {text} \n(S\t(NP 길/NNG)\n\t(VP 가/VV))\n\n" for text in TEXTS)),
    "spoken.txt": tei("".join(map(spoken, TEXTS))),
    "talk.txt": tei(
        f"<u who=P1><s n=1>아침에:: 눈이 <pause/>왔다.</s><s n=2>{TWO}</u>\n<u who=P2>{THREE}"
    ).encode("cp949"),
    "a.sjml": f'<?xml version="1.0"?>\n<SJML>\n<header><title>제목</title></header><text><p>{"</p><p>".join(TEXTS)}',
    "train.trn": f"a/1.pcm :: b/ 아침에/ 눈이+ 왔다. n/\na/2.pcm :: o/\n"
    f"a/3.pcm :: 길이* 미끄러웠다.\na/4.pcm\xa0::\xa0{THREE}",
    "sclite.trn": "".join(f"{text} (spk1-{n})\n" for n, text in enumerate(TEXTS)),
    "ids.txt": "".join(f"KsponSpeech_00000{n} :: {text}\n" for n, text in enumerate(TEXTS)),
    "list.txt": "".join(f"1/1_{n}.wav|{text}|{text}|3.5\n" for n, text in enumerate(TEXTS)),
    "train_label.txt": "".join(f"/1.Training/D01/000{n}.wav : n/ {text}\n" for n, text in enumerate(TEXTS)),
    "commas.txt": "".join(f"a/{n}.wav,{text}\n" for n, text in enumerate(TEXTS)),
    "named.txt": "".join(f"음성_{n}.wav {text}\n" for n, text in enumerate(TEXTS)),
    "iwslt.ko.xml": OPUS.format("".join(f'<url>a</url><seg id="1"> {text} </seg>' for text in TEXTS)),
    "without_ids.xml": OPUS.format("".join(f"<p><s>{text}</s></p>" for text in TEXTS)),
    "zeroth.txt": "".join(f"104_003_{n:04} {text}\n" for n, text in enumerate(TEXTS)),
    "text": "".join(f"fv01_t01_s{n} {text}\n" for n, text in enumerate(TEXTS)),
    "bytes.parquet": parquet(picture=[b"\x89PNG"] * 3, body=[text.encode() for text in TEXTS]),
    "lists.parquet": parquet(text=[[text.encode() for text in TEXTS]]),
    "coded.parquet": parquet(text=pa.array([text.encode() for text in TEXTS]).dictionary_encode()),
}


def test_the_reported_corpora_pass_by_their_own_commands(mm, monkeypatch, shared_data):
    monkeypatch.chdir(reported := shared_data.parent / "reported")
    for case in json.loads((reported / "expected.json").read_bytes())["corpora"]:
        measured = json.loads(mm(*shlex.split(case["command"])[1:]).out)
        assert (measured["records"], measured["chars"]) == (case["records"], case["chars"]), case["kind"]
        assert read(Corpus(train=case["path"])) == case["texts"]


@pytest.mark.parametrize("name", SAVED)
def test_each_kind_reads_alone_and_in_a_folder(saved, tmp_path, monkeypatch, name):
    assert read(saved(f"folder/{name}", SAVED[name])) == TEXTS
    monkeypatch.setattr(archives, "BLOCK_BYTES", 701)
    assert read(Corpus(train=tmp_path / "folder")) == TEXTS


def test_a_folder_leaves_out_readmes_licences_and_the_english_twin_and_says_so(saved, tmp_path):
    for name, content in FOLDER.items():
        saved(name, content)
    assert read(Corpus(train=tmp_path / "d")) == TEXTS
    assert describe(Corpus(train=tmp_path / "d", holdout=0)).repairs["ignored"] == 5
    saved("english/train.en", "Alone it is read.")
    assert read(Corpus(train=tmp_path / "english")) == ["Alone it is read."]


def test_a_tar_from_korean_windows_keeps_its_names(saved):
    content = tarred({"뉴스.txt": ONE}, format=tarfile.GNU_FORMAT, encoding="cp949")
    assert [batch.source for batch in saved("a.tar", content).batches("all")] == ["뉴스"]


def test_a_docx_has_its_runs_tables_boxes_and_notes_but_no_deleted_text(saved):
    body = (
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>한 문</w:t></w:r><w:del><w:r><w:tab/>"
        "<w:delText>지움</w:delText></w:r></w:del><w:ins><w:r><w:t>장</w:t><w:tab/><w:t>탭</w:t><w:br/></w:r></w:ins>"
        f"<w:r><w:instrText>PAGE</w:instrText><mc:Choice>{word('상자')}</mc:Choice>"
        f"<mc:Fallback>{word('상자')}</mc:Fallback><w:t>끝</w:t></w:r></w:p><w:p/>"
        f"<w:tbl><w:tr><w:tc>{word('칸 &amp; 칸')}</w:tc></w:tr></w:tbl>"
    )
    content = docx(body, **{"word/footnotes.xml": f'<w:footnotes xmlns:w="w">{word("각주")}</w:footnotes>'})
    texts = ["한 문장\t탭\n끝", "상자", "칸 & 칸", "각주"]
    assert read(saved("a.docx", content)) == texts
    assert read(saved("a.docx", content, record="file")) == ["\n".join(texts)]


def test_a_hwpx_has_its_tables_and_tabs_but_no_page_header_or_deleted_text(saved):
    section = (
        f"<hp:p><hp:run><hp:ctrl><hp:header>{hancom('머리말')}</hp:header></hp:ctrl><hp:t>앞<hp:tab/>뒤"
        f"<hp:deleteBegin/>지움<hp:deleteEnd/><hp:lineBreak/>끝</hp:t><hp:tbl><hp:tc>{hancom('칸')}</hp:tc></hp:tbl>"
        "<hp:shapeComment>그림입니다.</hp:shapeComment></hp:run></hp:p>"
    )
    assert read(saved("a.hwpx", hwpx(section))) == ["앞\t뒤\n끝", "칸"]


def test_the_languages_of_a_tmx_are_its_columns(saved):
    assert read(saved("a.tmx", TMX, field="en")) == ["Line 0.", "Line 1.", "Line 2."]
    with pytest.raises(InputError, match="one of: “en”, “ja”"):
        read(saved("a.tmx", TMX.replace("ko-KR", "ja")))


def test_titles_in_angle_brackets_stay_in_a_tei_file(saved):
    text = "<기생충>과 <TV 문학관>, <Dynamite>는 R&D가 아니고 1 < 2다."
    assert read(saved("a.txt", tei(f"<p>{text} &lt;끝&gt;</p>"))) == [f"{text} <끝>"]


@pytest.mark.parametrize(
    ("name", "said", "spelt"),
    [
        ("KsponSpeech_000001.txt", "그/ 나+ 나는 (SNS)/(에스엔에스) 안 해.", "그 나 나는 SNS 안 해."),
        ("1.txt", "b/ 아/ 그게 (70%)/(칠십 퍼센트)야. l/", "아 그게 70%야."),
    ],
)
def test_an_utterance_in_a_file_of_its_own_loses_its_marks(saved, name, said, spelt):
    assert read(saved(name, said.encode("cp949"))) == [spelt]
    assert read(saved(name, said, format="text")) == [said]


@pytest.mark.parametrize(
    "text",
    [
        "성별은 (남)/(여) 중에 고른다.\n답은 y/n/ 중 하나이고 A+ 등급이다.",
        "SKU_1001 사과 한 상자\nSKU_1002 배 한 상자",
        "2024-01-01 해돋이를 봤다\n2024-01-02 출근했다",
        "std :: vector를 쓴다\n녹음.wav 파일을 연다",
        "전사 규칙을 적는다.\n숨소리는 b/ 로 적는다.\n숫자는 두 번 적는다.",
        "<tei.2> 태그로 시작하는 파일이 있다.\n<p>는 문단이다.",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_ordinary_text_is_not_taken_for_markup(saved, name, text):
    assert read(saved(name, text)) == text.split("\n")


def cut(whole, size, numbers=None):
    starts = range(0, len(whole), size)
    return {
        f"TS1.zip.part{n}": whole[at : at + size] for n, at in zip(numbers or starts, starts, strict=False)
    }


WHOLE = zipped({f"{n}.json": json.dumps({"text": text}) for n, text in enumerate(TEXTS)})


@pytest.mark.parametrize("numbers", [None, range(99), range(1, 99)])
def test_parts_are_joined_in_numeric_order_wherever_they_lie(saved, tmp_path, numbers):
    parts = cut(WHOLE, 35, numbers)
    assert sorted(parts) != list(parts)
    paths = [saved(f"d/{name}", content).train[0] for name, content in parts.items()]
    uploads = [keep_upload(name, parts[name], Workspace(tmp_path / "home")) for name in sorted(parts)]
    download = saved("download.tar", tarred(parts)).train
    for given in (tmp_path / "d", tmp_path / "d/*", paths[0], paths, uploads, download):
        assert read(Corpus(train=given)) == TEXTS
    for name, content in parts.items():
        saved(f"d/again/{name}", content)
    saved("d/TS1.zip", WHOLE)
    assert read(Corpus(train=tmp_path / "d")) == TEXTS * 2


@pytest.mark.parametrize("index", [0, 1, -1])
def test_a_missing_part_is_named(saved, tmp_path, index):
    parts = cut(WHOLE, 100)
    del parts[missing := list(parts)[index]]
    for name, content in parts.items():
        saved(f"d/{name}", content)
    with pytest.raises(InputError, match=f"{missing} is missing"):
        read(Corpus(train=tmp_path / "d", skip_bad=True))


def with_entity(declaration):
    return f'<!DOCTYPE tmx [<!ENTITY e {declaration}>]><tmx><tuv lang="ko"><seg>&e;</seg></tuv></tmx>'


REFUSED = {
    "inner.tmx": (with_entity('"가나다"'), "declares entities"),
    "outer.tmx": (with_entity('SYSTEM "beside.txt"'), "declares entities"),
    "cut.tmx": (TMX[:-20], r"line \d: its XML is damaged"),
    "long.tmx": (f'<tmx><tuv lang="{"k" * 2**20}"/></tmx>', "longer than the limit"),
    "deep.docx": (docx("<w:p>" * 300), "nested deeper"),
    "bomb.docx": (docx(word("가") * 10**5), "unpacks to more"),
    "bomb.tgz": (tarred({"a.txt": "가\n" * 10**6}, "gz"), "unpacks to more"),
    "deep.tar": (tarred({"a.tgz": tarred({"a.tgz": tarred({"a.txt": ONE}, "gz")}, "gz")}), "layers deep"),
    "in_file.tar": (tarred({"a.txt": LINES})[:530], "cut short"),
    "between_files.tar": (tarred({"a.txt": ONE, "b.txt": TWO})[:1024], "cut short"),
    "slides.pptx": (zipped({"[Content_Types].xml": "", "ppt/a.xml": ""}), "no corpus file"),
    "bytes.parquet": (parquet(text=[ONE.encode(), b"\xff"]), "row 2: the bytes in its cell"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_damage_and_the_limits_are_named(saved, monkeypatch, name):
    monkeypatch.setattr(limits, "MIN_UNPACK_ALLOWANCE_BYTES", 2**18)
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 2**18)
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        read(saved(name, content))


def sentences(*texts):
    return OPUS.format("".join(f'<p><s id="1">{text}</s></p>\n' for text in texts))


@pytest.mark.parametrize("block_bytes", [150, 2**19])
@pytest.mark.parametrize(
    ("name", "content", "kept", "skipped"),
    [
        ("a.tmx", TMX.replace(TWO, "R&D"), [ONE, THREE], 1),
        ("a.tmx", TMX[:-40], [ONE, TWO], 1),
        ("a.tmx", TMX.removesuffix("</tmx>"), TEXTS, 1),
        ("a.xml", sentences(ONE, "\v", TWO, "1 < 2", "&nbsp;", THREE), TEXTS, 3),
        ("a.hwpx", hwpx(hancom(ONE), "<hp:p>", hancom(TWO)), [ONE, TWO], 1),
    ],
    ids=range(5),
)
def test_skipping_damaged_xml_keeps_the_sound_records(
    saved, monkeypatch, block_bytes, name, content, kept, skipped
):
    monkeypatch.setattr(archives, "BLOCK_BYTES", block_bytes)
    with pytest.raises(InputError, match="--skip-bad"):
        read(saved(name, content))
    assert read(corpus := saved(name, content, skip_bad=True)) == kept
    assert corpus.read_through("all").repairs["skipped"] == skipped


@pytest.mark.parametrize("text", ["공백없는글" * 9, "x" * 99, ONE])
@pytest.mark.parametrize("is_ascii", [True, False])
def test_a_list_under_text_may_be_longer_than_a_record(saved, monkeypatch, text, is_ascii):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 2**13)
    monkeypatch.setattr(archives, "BLOCK_BYTES", 2**11)
    content = json.dumps({"text": [text] * 900}, ensure_ascii=is_ascii, separators=(",", ":"))
    assert read(saved("a.json", content)) == [text] * 900


def test_damage_anywhere_gives_text_or_a_message(saved):
    chance = random.Random(0)
    for name in [name for name in SAVED if isinstance(SAVED[name], bytes)] * 8:
        content, at = SAVED[name], chance.randrange(min(len(SAVED[name]), 3000))
        try:
            assert all(read(saved(name, content[:at] + chance.randbytes(2) + content[at + 2 :])))
        except InputError as error:
            assert name in str(error)
