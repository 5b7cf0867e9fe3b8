"""The page for a manager."""

import html
import json
import re

import pytest

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.formats.files import save_tokenizer
from tests.comparison.test_comparison import LOSSY

SECRET = "똠얌꿍을 먹은 사람은 Ｋim"
RECORDS = [("A/S", f"{SECRET}이고 {n}번 배송이 늦었습니다.") for n in range(300)] + [("<b>few", "안녕")] * 20


def english(path):
    page = path.read_text(encoding="utf-8")
    return html.unescape(re.search(r'<article lang="en">(.*?)</article>', page, re.DOTALL)[1])


@pytest.fixture
def tickets(tmp_path):
    lines = (json.dumps({"kind": kind, "text": text}, ensure_ascii=False) + "\n" for kind, text in RECORDS)
    (path := tmp_path / "tickets.jsonl").write_text("".join(lines), encoding="utf-8")
    return path


def test_the_report_gives_money_a_month_by_group_and_none_of_the_text(mm, tickets, tmp_path):
    lossy, out = save_tokenizer(LOSSY, tmp_path / "models" / "lossy"), tmp_path / "report.html"
    options = ("--val", tickets, "--group-by", "kind", "--price", 2, "--volume", "3.2m", "--report", out)
    rows = mm("compare", "bytes", "sample-1024", lossy, *options, "--json").json

    backend, times = mmkit.load_tokenizer("sample-1024").backend, 3_200_000 / len(RECORDS)
    ours = sum(len(backend.encode(text).ids) for _, text in RECORDS) * 2 / 1e6 * times
    in_bytes = sum(len(text.encode()) for _, text in RECORDS) * 2 / 1e6 * times
    assert [row["monthly_cost"] for row in rows[:2]] == pytest.approx([in_bytes, ours])
    assert rows[0]["groups"]["<b>few"]["monthly_cost"] == pytest.approx(20 * 6 * 2 / 1e6 * times)

    page, shown = out.read_text(encoding="utf-8"), english(out)
    wanted = [
        f" is sample-1024, at a cost of {ours:,.2f} a month.",
        "A month has 3,200,000 records.",
        f"Against bytes, it saves {in_bytes - ours:,.2f} a month ({1 - ours / in_bytes:.1%}).",
        "<td>A/S</td><td>300</td><td>sample-1024</td>",
        "<td><b>few</td><td>20</td><td>too little text to tell</td>",
        "lossy does not give the text back",
        "What this does not prove",
        "<td>ruled out</td>",
        f'"text":["{rows[0]["groups"]["A/S"]["monthly_cost"]:,.2f}",',  # The chart rounds as the table does.
    ]
    assert [words for words in wanted if words not in shown] == []
    hidden = ("똠", "배송", "Ｋim", "For example", str(tmp_path), "<b>few")
    body = page[page.index("<body>") :]
    assert [text for text in hidden if text in body or json.dumps(text)[1:-1] in body] == []

    assert mm("compare", "bytes", "sample-1024", *options, "--quote").status == 0
    assert SECRET in english(out)


def test_a_withheld_verdict_promises_no_saving(tmp_path):
    out = tmp_path / "report.html"
    mmkit.compare(["bytes", "sample-1024"], text=SECRET, price=1, volume=1000, report=out)
    assert re.findall("saves|Against|cheapest on this|똠", english(out)) == []


def test_files_are_groups_without_their_folders(tmp_path):
    files = [tmp_path / folder / f"{len(folder)}.txt" for folder in ("private", "other")]
    for file in files:
        file.parent.mkdir()
        file.write_text(f"{file.parent.name[0]} 안녕\n", encoding="utf-8")
    mmkit.compare(["bytes"], Corpus(val=files), report=tmp_path / "report.html")
    assert "By group" in english(tmp_path / "report.html")
    assert re.findall(f"private|{tmp_path.name}", english(tmp_path / "report.html")) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--volume", 5], "needs a price"),
        (["--price", 1, "--volume", "many"], "not a volume"),
        (["--price", 1, "--volume", 0], "not a volume"),
        (["--quote"], "--report"),
        (["--report", "costs.pdf"], "does not end in .html"),
        (["--report", "mine.html"], "mine.html"),
        (["--report", "a", "--csv", "a"], "a file of its own"),
    ],
)
def test_what_cannot_work_is_refused(mm, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.html").write_bytes(b"mine")
    ran = mm("compare", "bytes", *arguments)
    assert (ran.status, cause in ran.err, (tmp_path / "mine.html").read_bytes()) == (2, True, b"mine")
