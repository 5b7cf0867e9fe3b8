import csv
import json
import random
from dataclasses import asdict

import pytest
import tokenizers
from pydantic import TypeAdapter

import mmkit
from mmkit.comparison.counting import CompareOptions, Comparison, compare
from mmkit.comparison.figures import by_group
from mmkit.comparison.results import findings, results, verdict
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.measure import chunks, encoding, metrics
from mmkit.measure.metrics import measure
from mmkit.store.textset import TextSet, hash_texts
from mmkit.tokenizer.formats.files import save_tokenizer
from tests.measure.test_metrics import GA, on, wordpiece
from tests.tokenizer.kinds import KINDS, kind

BYTES, LOSSY = kind("bytes"), wordpiece("가", "##가")
TEXT = (
    "가가 나\n\n가"  # as bytes 10 and 3 tokens; with 가 whole, 6 and 1; as word pieces 3, one unknown, and 1
)


LONG = "\n".join([TEXT] * 1000)  # 5,000 characters in its lines, which is just enough for a verdict


def compared(*tokenizers_, text=TEXT, by_line=True, context=None, price=()):
    options = CompareOptions(text, by_line, context=context, prices=tuple(price))
    comparison = compare(tokenizers_, None, options)
    return comparison, results(comparison, options)


def rows_of(*tokenizers_, **options):
    return compared(*tokenizers_, **options)[1]


def verdict_of(*tokenizers_, text=LONG, **options):
    sentence, winner = verdict(*compared(*tokenizers_, text=text, **options))
    return str(sentence), winner and winner.tokenizer


def test_every_figure_on_paper():
    first, second, third = rows_of(BYTES, GA, LOSSY, context=6, price=[2, 4, 1])
    assert [row.tokens for row in (first, second, third)] == [13, 7, 4]
    assert (second.chars_per_token, second.ratio, second.longest, second.cost) == (5 / 7, 7 / 13, 6, 28e-6)
    assert (first.over_context, second.over_context) == (1, 0)
    assert (second.lossless, third.lossless, third.unknown_rate) == (True, False, 1 / 4)
    assert rows_of(BYTES, by_line=False)[0].tokens == len(TEXT.encode())


def test_a_tokenizer_that_loses_text_is_never_cheapest_without_the_warning():
    assert verdict_of(BYTES, GA, LOSSY) == (
        "Of those that keep the text whole, the cheapest is ga, at 7,000 tokens. "
        "pieces comes to no more, but it does not give the text back unchanged.",
        "ga",
    )
    assert verdict_of(LOSSY, wordpiece("나"))[1] is None
    comparison, rows = compared(BYTES, GA, LOSSY)
    assert "나 → [UNK]" in str(findings(comparison, rows)[0])
    chart = by_group(rows, "tokens", None, Palette(), "en")
    assert [(bar.name, bar.x) for bar in chart.data][1:] == [("ga", (7,)), ("pieces (lossy)", (4,))]


def test_the_verdict_follows_prices_and_training_text():
    assert "is ga, at 7,000 tokens. That is 46.2% less than bytes" in verdict_of(BYTES, GA)[0]
    assert "is bytes, at a cost of 0.0130" in verdict_of(BYTES, GA, price=[1, 2])[0]
    assert verdict_of(BYTES, GA, price=[1, None])[1] == "ga"
    assert verdict_of(GA, BYTES, GA) == ("It is a tie: ga, ga come out the same.", None)
    trained = GA.changed(trained_on=TextSet().union(hash_texts(["가"])))
    sentence, winner = verdict_of(BYTES, trained)
    assert (winner, "ga comes first, but 50%" in sentence) == (None, True)


@pytest.mark.parametrize(("text", "winner"), [("가" * 9, None), ("가" * 4999, None), ("가" * 5000, "ga")])
def test_compare_and_measure_name_the_same_winner(text, winner):
    measured = metrics.verdict({each.name: on(each, text) for each in (BYTES, GA)})
    sentence, cheapest = verdict_of(BYTES, GA, text=text)
    assert cheapest == measured[1] == winner
    assert winner or sentence == str(measured[0])


def test_every_kind_equals_its_own_measurement_on_the_fast_ways(monkeypatch):
    tokenizers_ = [kind(name) for name in KINDS]
    right = [measure(tokenizer) for tokenizer in tokenizers_]
    monkeypatch.setattr(chunks, "CHUNK_CHARS", 4000)
    monkeypatch.setattr(encoding, "FAST_FROM_CHARS", 0)
    steps = []
    comparison = compare(tokenizers_[:20], Corpus(), CompareOptions(), steps.append)
    for row, whole in zip(results(comparison, CompareOptions()), right, strict=False):
        for got, other in [
            (row, whole),
            *((row.groups[name], each) for name, each in whole.by_source.items()),
        ]:
            for figure in ("tokens", "chars_per_token", "lossless", "unknown_rate"):
                assert getattr(got, figure) == getattr(other, figure), (row.tokenizer, figure)
    assert [step.done for step in steps] == sorted(step.done for step in steps)
    as_stored = TypeAdapter(Comparison)
    assert as_stored.validate_json(as_stored.dump_json(comparison)) == comparison


def test_the_records_that_differ_most_are_those_of_a_full_sort(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CHARS", 1)
    chance, texts = random.Random(0), []
    for name in "abc":
        lines = [
            "".join(chance.choices(["가", "습니다", "the", "x"], k=chance.randint(1, 9))) for _ in range(60)
        ]
        (tmp_path / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
        texts += lines
    pair = [kind("across-spaces"), GA]
    found = compare(pair, Corpus(val=(str(tmp_path),)), CompareOptions()).differences
    for one, other in ((0, 1), (1, 0)):
        gaps = {
            n: len(pair[one].encode(text)) - len(pair[other].encode(text)) for n, text in enumerate(texts)
        }
        right = sorted(gaps, key=gaps.get, reverse=True)[:5]
        assert [(r.excerpt, r.group) for r in found.longer_with(one, other)] == [
            (texts[n], "abc"[n // 60]) for n in right
        ]


def test_command_reports_by_group_in_the_order_given(mm, tmp_path):
    records = [("=뉴스", "안녕하세요"), ("chat", "ㅋㅋ 가"), ("=뉴스", "좋습니다")]
    corpus, sheet = tmp_path / "글.jsonl", tmp_path / "표.csv"
    corpus.write_text(
        "".join(json.dumps({"kind": k, "text": t}) + "\n" for k, t in records), encoding="utf-8"
    )
    options = ("--val", corpus, "--group-by", "kind")
    rows = mm("compare", "sample-1024", "bytes", *options, "--price", 2, "--csv", sheet, "--json").json
    oracle = tokenizers.Tokenizer.from_str(kind("sample-1024").source)
    assert [row["tokenizer"] for row in rows] == ["sample-1024", "bytes"]
    assert rows[0]["tokens"] == sum(len(oracle.encode(text).ids) for _, text in records)
    assert {name: group["tokens"] for name, group in rows[1]["groups"].items()} == {"=뉴스": 27, "chat": 10}
    assert (rows[1]["chars_per_token"], rows[1]["lossless"], rows[1]["cost"]) == (13 / 37, True, 74e-6)
    lines = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    assert [(line["group"], line["tokens"]) for line in lines[1::2]] == [
        ("", "37"),
        ("'=뉴스", "27"),
        ("chat", "10"),
    ]
    by_source = mm("measure", "bytes", *options, "--json").json["by_source"]
    assert {name: group["tokens"] for name, group in by_source.items()} == {"=뉴스": 27, "chat": 10}


def test_command_prints_the_warning_beside_the_verdict(mm, tmp_path):
    ran = mm("compare", "bytes", save_tokenizer(LOSSY, tmp_path / "lossy"), "--context", "0.1k")
    assert all(
        words in ran.out for words in ("Records over 100", "news", "differ most", "does not give the text")
    )
    assert "Warning:" in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bytes"] * 21, "from 1 to 20"),
        (["bytes"] * 3 + ["--price", 1, "--price", 2], "one for each"),
        (["bytes", "--price", "nan"], "not a price"),
        (["bytes", "--price", -1], "not a price"),
        (["bytes", "--context", 0], "context length"),
        (["bytes", "--text", ""], "no text"),
        (["bytes", "--text", "가", "--corpus", "sample"], "only one"),
        (["bytes", "--text", "가", "--part", "all"], "only one"),
        (["bytes", "--part", "test"], "val, train or all"),
        (["bytes", "--by-line"], "Add --text"),
        (["bytes", "--price", "free"], "not a price"),
        (["bytes", "--force"], "--csv"),
    ],
)
def test_command_refuses_with_the_cause(mm, arguments, cause):
    ran = mm("compare", *arguments)
    assert (ran.status, cause in ran.err) == (2, True)


@pytest.mark.parametrize("flag", ["--val", "--train"])
def test_the_sheet_never_replaces_the_text(mm, tmp_path, flag):
    content = "text\n" + "".join(f"{n}번 문장\n" for n in range(100))
    (table := tmp_path / "글.csv").write_text(content, encoding="utf-8")
    (other := tmp_path / "다른 글.txt").write_text("가나다", encoding="utf-8")
    given = [flag, table] + ["--val", other] * (flag == "--train")
    ran = mm("compare", "bytes", *given, "--csv", table, "--force")
    assert (ran.status, "글.csv" in ran.err, table.read_text(encoding="utf-8")) == (2, True, content)


def test_the_sheet_replaces_its_own_file_and_anothers_only_with_force(mm, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (sheet := tmp_path / "a.csv").write_bytes(b"mine")
    command = ("compare", "bytes", "--csv", "~/a.csv", "--text")
    assert (mm(*command, "가").status, sheet.read_bytes()) == (2, b"mine")
    assert mm(*command, "가", "--force").status == mm(*command, "가가").status == 0
    assert b"bytes,,259,6," in sheet.read_bytes()


def test_the_sheet_tells_tokenizers_apart_without_their_paths(mm, tmp_path):
    saved = [save_tokenizer(GA, tmp_path / folder / "tok") for folder in "ab"]
    assert mm("compare", *saved, "bytes", "--text", "가", "--csv", tmp_path / "표.csv").status == 0
    lines = csv.DictReader((tmp_path / "표.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [line["tokenizer"] for line in lines] == ["tok (1)", "tok (2)", "bytes"]


def test_by_line_and_part_exist_in_the_command_and_the_function(mm):
    whole = sum(len(text.encode()) for text in Corpus().texts("all"))
    assert mm("compare", "bytes", "--part", "all", "--json").json[0]["tokens"] == whole
    assert mmkit.compare("bytes", part="all")[0].tokens == whole
    assert mm("compare", "bytes", "--text", TEXT, "--by-line", "--json").json[0]["longest"] == 10
    assert mmkit.compare("bytes", text=TEXT, by_line=True)[0].longest == 10
    with pytest.warns(UserWarning, match="does not give the text back"):
        mmkit.compare([LOSSY], text=TEXT)


def test_half_a_character_in_pasted_text_is_replaced():
    assert rows_of(BYTES, text="좋\ud83d")[0].tokens == 6
    with pytest.raises(InputError, match="no text"):
        rows_of(BYTES, text=" \n")


def test_the_function_gives_the_commands_figures(mm):
    rows = mmkit.compare(["sample-1024", BYTES], context=100, price=[1, 2])
    printed = mm("compare", "sample-1024", "bytes", "--context", 100, "--price", 1, "--price", 2, "--json")
    assert [asdict(row) for row in rows] == printed.json
    assert mmkit.compare("bytes", text="가")[0].tokens == 3
    with pytest.raises(InputError, match="only one"):
        mmkit.compare(["bytes"], "sample", text="가")


def test_a_sample_of_the_training_text_is_refused_where_none_is_counted(mm):
    assert "only validation text is read" in " ".join(mm("compare", "bytes", "--sample", 0.5).err.split())
    assert mm("compare", "bytes", "--sample", 0.1, "--part", "train").status == 0
