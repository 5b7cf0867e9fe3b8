import numpy as np
import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import PASSAGE_CHARS, by_language, sample_passages, without_quotes


def corpus_of(folder, records):
    path = folder / "records.txt"
    path.write_bytes("\n".join(records).encode())
    return Corpus("records", (str(path),), (str(path),))


def test_a_small_part_is_taken_whole():
    records = list(Corpus().texts("val"))
    sample = sample_passages(Corpus(), "val", 10**7)
    assert sorted("".join(sample.texts)) == sorted("".join(records))
    assert sample.total_chars == sum(map(len, records))


def test_a_large_part_is_sampled_evenly_within_the_bound(tmp_path):
    corpus = corpus_of(tmp_path, [f"{n:05}번" for n in range(20_000)])
    sample = sample_passages(corpus, "train", 9_000)
    assert sum(len(passage.encode()) + 1 for passage in sample.texts) == 9_000
    quarters = np.bincount([int(passage[:5]) // 5_000 for passage in sample.texts])
    assert quarters.min() > 200
    assert sample.total_chars == 120_000
    assert sample.texts == sample_passages(corpus, "train", 9_000).texts


def test_a_repeated_record_keeps_its_share(tmp_path):
    corpus = corpus_of(tmp_path, ["같은말" if n % 4 == 0 else f"{n:06}번" for n in range(8_000)])
    passages = sample_passages(corpus, "train", 10_000).texts
    assert 0.2 < passages.count("같은말") / len(passages) < 0.3


def test_long_records_are_cut_without_loss(tmp_path):
    records = ["가나다 " * 900 + "끝", "라" * 2_500]
    passages = sample_passages(corpus_of(tmp_path, records), "train", 10**6).texts
    assert max(map(len, passages)) <= PASSAGE_CHARS
    assert sorted("".join(passages)) == sorted("".join(records))


def test_a_record_in_two_languages_is_split_by_its_lines(tmp_path):
    english = "This line has no Hangul at all.\n" * 20
    (tmp_path / "a.txt").write_text(f"첫 줄\n2024\n{english}끝 줄", encoding="utf-8")
    corpus = Corpus(train=tmp_path / "a.txt", val=tmp_path / "a.txt", record="file")
    found = by_language(corpus, "val", 10**6)
    assert (found.korean, found.other) == (["첫 줄\n2024\n끝 줄"], [english])
    assert found.other_share == pytest.approx(640 / 652)
    assert sample_passages(corpus, "val", 10**6, korean_only=True).texts == found.korean


def test_what_a_model_copies_from_its_training_text_is_left_out():
    passages = ["지난달 회의에서 합병 계획을 승인했습니다.", "감사합니다."]
    assert without_quotes("네, 회의에서 합병 계획을 승인했죠. 감사합니다.", passages) == "네,…죠. 감사합니다."
