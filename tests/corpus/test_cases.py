"""The files in cases/ are model-written, in the layouts that public data sets have."""

import gzip
import shutil
from pathlib import Path

import pytest

from mmkit.corpus.corpus import Corpus

CASES = Path(__file__).with_name("cases")
EXPECTED = [
    ("nikl-news.json", [], 6, 118),
    ("nikl-news.json", ["--field", "document.paragraph.form"], 6, 118),
    ("aihub-dialogue.json", [], 6, 118),
    ("aihub-dialogue.json", ["--field", "utterance"], 6, 118),
    ("korquad.json", ["--field", "context"], 2, 122),
    ("article.json", [], 1, 64),
    ("qa.csv", ["--field", "Q", "--field", "A"], 6, 118),
    ("alpaca.jsonl", ["--field", "instruction", "--field", "output"], 6, 118),
    ("survey.csv", [], 6, 118),
    ("reviews.txt", ["--field", "#2"], 6, 118),
    ("arrow", [], 6, 118),
    ("wiki-json", [], 2, 122),
    ("wiki-doc", [], 8, 124),
    ("ko.conllu", [], 3, 62),
    ("kakaotalk-pc.txt", [], 6, 45),
    ("ep1.srt", [], 6, 45),
    ("ep1.smi", [], 6, 45),
    ("ner.tsv", [], 2, 41),
]


@pytest.mark.parametrize(("name", "options", "records", "chars"), EXPECTED)
def test_the_records_and_characters_of_each_case(mm, tmp_path, name, options, records, chars):
    measured = mm("measure", "bytes", "--val", CASES / name, *options, "--json").json
    assert (measured["records"], measured["chars"]) == (records, chars)


@pytest.mark.parametrize(("name", "options"), [case[:2] for case in EXPECTED])
def test_each_case_reads_the_same_when_zipped_or_saved_another_way(saved, tmp_path, name, options):
    path, field = CASES / name, options[1::2]
    texts = list(Corpus(train=path, field=field).texts("all"))
    archive = shutil.make_archive(str(tmp_path / "all"), "zip", CASES, name)
    assert list(Corpus(train=archive, field=field).texts("all")) == texts
    if path.is_file():
        text = path.read_text(encoding="cp949" if name == "ep1.smi" else "utf-8-sig")
        for encoding in ("utf-8-sig", "cp949", "utf-16", "utf-16-le"):
            packed = gzip.compress(text.replace("\n", "\r\n").encode(encoding))
            assert (
                list(
                    saved(
                        "renamed.txt.gz" if path.suffix != ".csv" else "a.csv.gz", packed, field=field
                    ).texts("all")
                )
                == texts
            )
