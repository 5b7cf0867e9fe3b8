"""`mm count`, and Parquet word counts as training input."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mmkit.corpus.corpus import SAMPLE, Corpus
from mmkit.errors import InputError
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.counting.counts import count_words, save_counts

NEWS, CHAT, REVIEWS = (SAMPLE / "train" / f"{name}.txt" for name in ("news", "chat", "reviews"))


def table_at(path, **columns):
    pq.write_table(pa.table(columns), path)
    return Corpus(train=path)


def test_the_file_is_a_readable_table(mm, tmp_path):
    (tmp_path / "a.txt").write_bytes("안녕 안녕 안녕!\n".encode())
    ran = mm("count", tmp_path / "a.parquet", "--train", tmp_path / "a.txt", "--json")
    assert ran.json == {
        "path": str(tmp_path / "a.parquet"),
        "distinct_words": 3,
        "words": 4,
        "text_bytes": 21,
    }
    table = pq.read_table(tmp_path / "a.parquet")
    assert table.schema.types == [pa.string(), pa.int64()]
    assert dict(zip(*table.to_pydict().values(), strict=True)) == {" 안녕": 2, "안녕": 1, "!": 1}


def test_shards_and_text_add_up_to_one_training(mm, tmp_path):
    for shard in (NEWS, CHAT):
        assert mm("count", tmp_path / "shards" / f"{shard.stem}.parquet", "--train", shard).status == 0
    assert (
        mm("train", 900, tmp_path / "mixed", "--train", tmp_path / "shards", "--train", REVIEWS).status == 0
    )
    assert (
        mm("train", 900, tmp_path / "text", "--train", NEWS, "--train", CHAT, "--train", REVIEWS).status == 0
    )
    mixed, text = (load_tokenizer(tmp_path / name) for name in ("mixed", "text"))
    assert mixed.source == text.source
    assert mixed.trained_on.hashes.tolist() == text.trained_on.hashes.tolist()


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        (["안녕, 친구", "안녕", "없음"], [2, 3, 0]),
        (pa.array(["안녕, 친구", "안녕"]).dictionary_encode(), [2.0, 3.0]),
        (["안녕, 친구".encode(), "안녕".encode()], [Decimal(2), Decimal(3)]),
    ],
)
def test_another_tools_rows_are_cut_like_text(tmp_path, words, counts):
    corpus = table_at(tmp_path / "c.parquet", word=words, count=counts)
    assert {w.decode(): n for w, n in count_words(corpus, "all").items()} == {"안녕": 5, ",": 2, " 친구": 2}


@pytest.mark.parametrize(
    ("words", "counts", "cause"),
    [
        (["a", None], [1, 1], "row 2"),
        (["a", "b"], [1, None], "row 2"),
        (["a", "b"], [1, -1], "row 2"),
        (["a", "b"], [1, 0.5], "row 2"),
        (["a", "b"], [1, float("nan")], "row 2"),
        (["a"], ["7"], "row 1"),
        ([7], [7], "row 1"),
        ([b"\xff"], [1], "cannot be read"),
        (["a"], [0], "no word"),
        (["ab"], [2**62], "more than can be added up"),
    ],
)
def test_bad_rows_are_named(tmp_path, words, counts, cause):
    with pytest.raises(InputError, match=rf"c\.parquet.*{cause}"):
        count_words(table_at(tmp_path / "c.parquet", word=words, count=counts), "all")


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "c.parquet"
    save_counts(Corpus(), path)
    whole = path.read_bytes()
    for damaged in (whole[:2000] + bytes(8) + whole[2008:], whole[:-100]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"c\.parquet"):
            count_words(Corpus(train=path), "all")
    newer = pa.table({"word": ["a"], "count": [1]}).replace_schema_metadata({"mmkit.format_version": "2"})
    pq.write_table(newer, path)
    with pytest.raises(InputError) as refusal:
        count_words(Corpus(train=path), "all")
    assert refusal.value.message.key == "store.newer_format"


def test_counts_cannot_be_sampled(mm, tmp_path):
    table_at(tmp_path / "c.parquet", word=["a"], count=[1])
    ran = mm("train", 300, tmp_path / "out", "--train", tmp_path / "c.parquet", "--sample", 0.5)
    assert (ran.status, "no records to sample" in ran.err) == (2, True)


def test_only_a_count_file_is_replaced(mm, tmp_path):
    path = tmp_path / "corpus.parquet"
    table_at(path, text=["안녕"])
    before = path.read_bytes()
    assert mm("count", path, "--train", path).status == mm("count", tmp_path / "counts.csv").status == 2
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
    assert mm("count", tmp_path / "c.parquet", "--train", path).status == 0
    assert mm("count", tmp_path / "c.parquet", "--train", tmp_path / "c.parquet", "--force").status == 2


def test_a_rerun_does_not_count_its_own_output(mm, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.txt").write_bytes(b"one two\n")
    command = ("count", tmp_path / "data" / "counts.parquet", "--train", tmp_path / "data")
    assert [mm(*command, "--json").json["words"] for _ in range(2)] == [2, 2]


def test_counts_stay_counts_beside_text_that_needs_a_field(tmp_path):
    table_at(tmp_path / "a.parquet", word=["hi"], count=[5])
    (tmp_path / "b.csv").write_bytes(b"question,answer\nhi,bye\n")
    assert dict(count_words(Corpus(train=tmp_path, field="question"), "all").items()) == {b"hi": 6}
    assert dict(count_words(Corpus(train=tmp_path / "a.parquet", field="word"), "all").items()) == {b"hi": 1}
