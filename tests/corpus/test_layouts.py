"""Chats, subtitles, treebanks and wiki dumps in their public variants, and records of plain text."""

import pandas
import pytest

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import describe
from mmkit.errors import InputError

SAID = ["3 : 30에 볼까?", "첫 줄\n\n[중요] 둘째 줄", "<기생충> 봤어 & 좋았어"]
A, B, C = SAID


def chat(heading, day, start, notice):
    return (
        f"{heading}\n\n{day}\n{notice}\n{start}{A}\n{start}{B}\n{notice}\n{start}사진\n\n{day}\n{start}{C}\n"
    )


KOREAN, ENGLISH = "나래 님과 카카오톡 대화\n저장한 날짜 : ", "Narae with KakaoTalk Chats\nDate Saved : "
CHATS = {
    "Windows": chat(
        f"{KOREAN}2024-03-02 10:00:00",
        "--------------- 2024년 3월 1일 금요일 ---------------",
        "[가람[회사]] [오후 3:00] ",
        "가람님이 나래님, 다온님을 초대하였습니다.",
    ),
    "Windows, English": chat(
        f"{ENGLISH}2024-03-02 10:00:00",
        "--------------- Friday, March 1, 2024 ---------------",
        "[Garam] [3:00 PM] ",
        "Garam Kim invited Narae, Daon and Bora.",
    ),
    "Android": chat(
        f"{KOREAN}2024년 3월 2일 오전 10:00",
        "2024년 3월 1일 오후 3:00",
        "2024년 3월 1일 오후 3:00, 가람 : ",
        "2024년 3월 1일 오후 3:00, 가람님이 나갔습니다.",
    ),
    "Android, English": chat(
        f"{ENGLISH}March 2, 2024, 10:00 AM",
        "March 1, 2024, 3:00 PM",
        "March 1, 2024, 3:00 PM, Garam : ",
        "March 1, 2024, 3:00 PM, Garam left.",
    ),
    "Android, British": chat(
        f"{ENGLISH}2 March 2024 at 10:00 am",
        "1 March 2024 at 3:00 pm",
        "1 March 2024 at 3:00 pm, Garam : ",
        "The message has been deleted.",
    ),
    "iOS": chat(
        "Talk_2024.3.2 10:00-1.txt\n저장한 날짜 : 2024. 3. 2. 10:00",
        "2024년 3월 1일 금요일",
        "2024. 3. 1. 15:00, 가람 : ",
        "2024. 3. 1. 15:00: 가람님이 들어왔습니다.",
    ),
    "iOS, English": chat(
        "Talk_2024.3.2 10:00-1.txt\nDate Saved : Mar 2, 2024 at 10:00\u202fAM",
        "Friday, March 1, 2024",
        "Mar 1, 2024 at 3:00\u202fPM, Garam : ",
        "Mar 1, 2024 at 3:00\u202fPM: Garam joined this chatroom.",
    ),
    "times alone": chat(
        f"{KOREAN}2024-03-02 10:00:00", "2024년 3월 1일 금요일", "오후 3:00, 가람 : ", "가람님이 나갔습니다."
    ),
    "another locale": chat(
        f"{ENGLISH}2024/03/02 10:00",
        "2024/03/01 15:00",
        "2024/03/01 15:00, Garam : ",
        "2024/03/01 15:00, Garam left.",
    ),
    "macOS": "Date,User,Message\n"
    + "".join(
        f'2024-03-01 15:00:00,"가람","{text}"\n' for text in (A, "가람님이 나갔습니다.", B, "사진 3장", C)
    ),
    "excerpt": f"[가람] [15:00] {A}\n[가람] [15:00] {B}\n[나래] [15:01] {C}",
}
CUES = ["첫 줄\n둘째 줄", "2024", "<기생충> 봤어 & 좋았어"]
SUBTITLES = {
    "SRT": "1\n00:00:01,000 --> 00:00:02,000 X1:10 X2:20\n{\\an8}<i>첫 줄</i>\n"
    '<FONT color="#fff">둘째 줄</FONT>\n\n\n'
    "2 \n0:00:03.0-->0:00:04.0\n2024\n3\n00:00:05,000 --> 00:00:06,000\n\n"
    "4\n00:00:07,000 --> 00:00:08,000\n<기생충> 봤어 & 좋았어",
    "WebVTT": "WEBVTT - 1화\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE 읽지 않는다\n\n"
    "intro\n00:01.000 --> 00:02.000 align:start\n<v 가람>첫 <00:01.500><c.red>줄</c></v>\n둘째 줄\n\n"
    "00:00:03.000 --> 00:00:04.000\n \n2024\n\n00:05.000 --> 00:06.000\n&lt;기생충&gt; 봤어 &amp; 좋았어\n",
    "SMI": "<SAMI>\n<HEAD><TITLE>제목</TITLE><STYLE><!--\nP { margin: 0 }\n--></STYLE></HEAD>\n"
    "<BODY>\n<!-- 만든 이 -->\n"
    '<SYNC Start=1><P Class=KRCC>\n<font color="red">첫 줄</font><br>\n둘째 줄\n<sync start="2"><p class=KRCC>&nbsp\n'
    "<Sync Start=3><P Class=KRCC>2024</P><P Class=ENCC><기생충> 봤어 &amp; 좋았어</P></Sync>\n</BODY>\n</SAMI>\n",
}


def token(index, form, misc="_"):
    return f"{index}\t{form}\t_\tX\t_\t_\t0\tdep\t_\t{misc}\n"


SENTENCES = ["비가 온다.", "난 간다"]
TREEBANKS = {
    "comments": f"# newdoc\n# text = 비가 온다.\n# text_en = It rains.\n{token(1, '비가')}\n"
    f"# text = 난 간다\n{token(1, '난')}",
    "tokens": f"# sent_id = 1\n{token(1, '비가')}{token(2, '온다', 'SpaceAfter=No')}{token(3, '.')}\n"
    f"{token('1-2', '난')}{token(1, '나')}{token(2, 'ㄴ')}{token(2.1, '빈')}{token(3, '간다')}\n",
    "entities": "## 컬럼명 : CHAR\tNE_TAG\n## s-0\t<비:OG>가 온다.\n비\tB-OG\n가\tO\n\n난\tO\n \tO\n간\tO\n다\tO\n",
    "parses": "## s-0\t비가 온다.\n1\t비가\t비 가\tNNG+JKS\t2\tNP\n\n## s-1\t난 간다\n1\t난\t나\tNP\t2\tNP\n",
}
WIKI = (
    '<doc id="1" url="?curid=1" title="가 > 나">\n제목\n\n<templatestyles src="a.css" />\n'
    '&lt;a href="x"&gt;영화&lt;/a&gt; &lt;Dynamite&gt;와 R&amp;B\n</doc>\n'
)
LAYOUTS = {
    **{f"chat, {name}": (content, SAID, "KakaoTalk") for name, content in CHATS.items()},
    **{name: (content, CUES, name) for name, content in SUBTITLES.items()},
    **{name: (TREEBANKS[name], SENTENCES, "CoNLL-U") for name in ("comments", "tokens")},
    **{name: (TREEBANKS[name], SENTENCES, "KLUE") for name in ("entities", "parses")},
    "wiki": (WIKI, ["제목", "영화 <Dynamite>와 R&B"], "wikiextractor"),
    "wiki, JSON": (
        '{"id": "1", "revid": "7", "url": "?curid=1", "title": "제목", '
        '"text": "&lt;b&gt;영화&lt;/b&gt; &lt;기생충&gt;\\nR&amp;B"}\n',
        ["영화 <기생충>\nR&B"],
        "wikiextractor",
    ),
}


def read(corpus):
    return list(corpus.texts("all"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_recognised_and_read_wherever_its_blocks_end(saved, monkeypatch, name):
    content, texts, format = LAYOUTS[name]
    assert read(saved("a.txt", content)) == texts
    assert describe(saved("a.txt", content)).files[0].format == format
    assert read(saved("a.txt", content, format="text")) == list(filter(str.strip, content.split("\n")))
    if name != "chat, macOS":  # an editor may leave spaces at the ends of lines
        spaced = read(saved("a.txt", content.replace("\n", " \n")))
        assert [text.replace(" \n", "\n").rstrip() for text in spaced] == texts
    if name not in ("chat, macOS", "WebVTT", "SRT", "chat, excerpt"):  # joined files read as their parts do
        assert read(saved("a.txt", f"{content}\n{content}")) == texts * 2
    for block_bytes in range(300, 330, 3):
        monkeypatch.setattr(archives, "BLOCK_BYTES", block_bytes)
        assert read(saved("a.txt", content.replace("\n", "\r\n"), format=format.lower())) == texts


@pytest.mark.parametrize("name", ["chat, Windows", "SRT", "SMI", "comments", "entities", "wiki"])
def test_an_undecodable_line_of_a_layout_is_named(saved, name):
    content, texts, _ = LAYOUTS[name]
    word = (
        texts[-1][-3:].encode()
        if name not in ("entities", "wiki")
        else ["영화", "다"][name != "wiki"].encode()
    )
    before, _, after = content.encode().rpartition(word)
    number = before.count(b"\n") + 1
    with pytest.raises(InputError, match=f"line {number}: its bytes"):
        read(saved("a.txt", before + b"\xff" + after))


def test_what_a_chat_leaves_out_is_counted(saved):
    assert describe(saved("a.txt", CHATS["iOS"])).repairs == {"placeholders": 1}


def test_a_date_that_someone_typed_stays_in_the_message(saved):
    plan = "일정\n2024년 3월 9일 토요일\n등산"
    assert read(saved("a.txt", CHATS["iOS"].replace(A, plan))) == [plan, B, C]


def test_a_chat_in_an_unknown_layout_is_text_with_a_warning(saved):
    content = f"{KOREAN}2024-03-02 10:00:00\n" + "오후 3:00 가람 안녕\n" * 5
    report = describe(Corpus(val=saved("a.txt", content).train))
    assert report.files[0].format == "text" and "share a template" in str(report.warnings[0])


def test_what_stands_before_the_first_cue_is_no_cue(saved):
    assert read(saved("a.srt", "만든 이: 가람\n\n" + SUBTITLES["SRT"])) == CUES
    with pytest.raises(InputError, match="nothing that reads as SRT"):
        read(saved("a.srt", "그냥 글"))


def test_a_wiki_dump_is_refused_with_the_tool_that_extracts_it(saved):
    with pytest.raises(InputError, match="Run wikiextractor"):
        read(saved("kowiki.xml", '<mediawiki xml:lang="ko">\n<page>\n'))


def test_a_labelled_line_gives_a_warning(saved):
    assert "share a template" in str(describe(saved("a.txt", "비가 온다.|0\n" * 5)).warnings[0])


def test_markup_in_a_field_gives_a_warning(saved):
    path = saved("a.jsonl", '{"text": "<p>첫 문단</p>"}\n' * 5).train
    assert "share a template" in str(describe(Corpus(val=path)).warnings[0])


def test_the_public_treebanks_read_as_their_tokens_spell(shared_data):
    [entities] = shared_data.glob("KLUE-benchmark/**/klue-ner*.tsv")
    blocks = entities.read_text(encoding="utf-8").strip().split("\n\n")
    spelt = ["".join(row[0] for row in block.split("\n") if row[:2] != "##") for block in blocks]
    assert read(Corpus(train=entities)) == [
        text.replace(":QT>", "") for text in spelt
    ]  # one mark leaked into the tokens
    [treebank] = shared_data.glob("UniversalDependencies/**/*dev.conllu")
    lines = treebank.read_text(encoding="utf-8").split("\n")
    assert read(Corpus(train=treebank)) == [line[9:] for line in lines if line.startswith("# text = ")]


def test_a_record_of_plain_text_is_a_paragraph_or_a_file(saved, monkeypatch):
    book = "\n 첫 문단의\n둘째 줄\n \n\n둘째 문단\n"
    for block_bytes in (2**16, 16, 17):
        monkeypatch.setattr(archives, "BLOCK_BYTES", block_bytes)
        assert read(saved("a.txt", book, record="paragraph")) == [" 첫 문단의\n둘째 줄", "둘째 문단"]
        assert read(saved("a.txt", book, record="file")) == [book.strip("\n")]
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1000)
    long = "가\n\n" + "긴 줄\n" * 300 + "\n나"
    assert read(saved("a.txt", long, record="paragraph", skip_bad=True)) == ["가", "나"]
    with pytest.raises(InputError, match="longer than the limit"):
        read(saved("a.txt", long, record="file"))


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("24/03/01 15:0{} - 가람: 안녕", "share a template"),
        ("<s id={}>안녕</s>", "share a template"),
        ("단어{}\tNNG", "share a template"),
        ("{}", "one character long"),
        ("{}번째 문장은 평범하다.", None),
    ],
)
def test_an_unknown_layout_gives_a_warning(saved, line, warning):
    path = saved("a.txt", "\n".join(map(line.format, range(9)))).train
    warnings = list(map(str, describe(Corpus(val=path)).warnings))
    assert [warning in text for text in warnings] == [True] * bool(warning)
    assert describe(Corpus(val=path, format="text")).warnings == []


def test_a_format_that_finds_nothing_says_so(saved):
    for format in ("kakaotalk", "vtt", "parquet"):
        with pytest.raises(InputError, match="nothing that reads as"):
            read(saved("a.txt", "그냥 글", format=format))


def test_a_last_column_without_a_name_may_hold_notes(saved):
    assert read(saved("a.csv", "id,text,\n1,비가 온다.,\n2,눈이 온다.,확인\n")) == [
        "비가 온다.",
        "눈이 온다.",
    ]
    with pytest.raises(InputError, match="line 3"):
        read(saved("a.csv", "id,text,\n1,비가 온다.,\n2,아, 눈이 온다.,\n"))


def test_captions_that_scroll_give_each_line_once(saved):
    cues = [
        " \n비가<00:00:00.500><c> 온다</c>",
        "비가 온다\n ",
        "비가 온다\n눈도<00:00:02.500><c> 온다</c>",
        "눈도 온다\n ",
    ]
    timing = "00:00:01.000 --> 00:00:02.000 align:start position:0%"
    text = "WEBVTT\nKind: captions\n\n" + "".join(f"{timing}\n{cue}\n\n" for cue in cues)
    assert read(saved("a.ko.vtt", text)) == ["비가 온다", "눈도 온다"]


@pytest.mark.parametrize("options", [{}, {"index": False, "indent": 2}])
def test_a_table_that_pandas_saved_split_is_a_table(saved, options):
    text = pandas.DataFrame({"id": [1, None, 3], "review": SAID}).to_json(orient="split", **options)
    assert read(saved("a.json", text)) == SAID
    with pytest.raises(InputError, match="ends before it is complete"):
        read(saved("a.json", text[:-9]))
