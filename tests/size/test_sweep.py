import pytest

from mmkit import sweep
from mmkit.corpus.corpus import Corpus
from mmkit.size.sweep import run_sweep
from mmkit.training.train import train


def test_the_reference_counts(lab_corpus, expected):
    tokens = expected["validation_tokens_by_vocab_size"]
    rows = run_sweep(map(int, tokens), lab_corpus).rows
    assert {str(row.vocab_size): row.tokens for row in rows} == tokens
    assert {str(row.vocab_size): row.chars_per_token for row in rows[:3]} == expected["sweep.json"]


def test_each_size_equals_its_own_training():
    texts = list(Corpus().texts("val"))
    retrained = {size: sum(map(len, texts)) / train(size).count_tokens(texts) for size in (259, 400, 1024)}
    assert sweep([1024, 259, 400, 400]) == retrained


def test_requested_sizes_are_kept_when_pairs_run_out(mm, tmp_path):
    (tmp_path / "train.txt").write_text("가나\n", encoding="utf-8")  # six bytes, so five merges
    (tmp_path / "val.txt").write_text("가나<|im_end|>\n", encoding="utf-8")
    ran = mm("sweep", "--train", tmp_path / "train.txt", "--val", tmp_path / "val.txt", "--json")
    assert ran.json == {"384": 6.0, "512": 6.0, "1024": 6.0}
    assert "ran out at 264" in ran.err


def test_held_out_records_are_not_trained_on(mm, tmp_path):
    path = tmp_path / "all.txt"
    path.write_text("".join(f"{chr(0xAC00 + 37 * n) * 2}\n" for n in range(200)), encoding="utf-8")
    result = run_sweep([5000], Corpus(train=(str(path),)))
    assert result.training_share == 0
    assert result.rows[0].chars_per_token < 1  # each training record has become one token, of two characters
    assert "5%" in mm("sweep", "--train", path).err


def test_figures_on_training_text_are_marked(mm, tmp_path):
    path = tmp_path / "same.txt"
    path.write_text("같은 글\n", encoding="utf-8")
    ran = mm("sweep", "--sizes", "0.3k", "--train", path, "--val", path)
    assert "(training text)" in ran.out
    assert "Warning" in ran.err


@pytest.mark.parametrize(
    ("sizes", "named"),
    [("100", "259"), ("-5", "259"), ("2000000", "1,000,000"), ("1q", "1q"), (",", "No vocab")],
)
def test_bad_sizes_are_refused(mm, sizes, named):
    ran = mm("sweep", "--sizes", sizes)
    assert (ran.status, ran.out) == (2, "")
    assert named in ran.err
