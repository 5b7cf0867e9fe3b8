import json
import math
import random
import unicodedata
from functools import partial
from itertools import accumulate, pairwise
from operator import eq

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, normalizers, pre_tokenizers

from mmkit.corpus.corpus import Batch, Corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.measure import chunks, encoding, tally
from mmkit.measure.chunks import Rows
from mmkit.measure.hangul import count_fragments
from mmkit.measure.metrics import (
    compression,
    mean_of_ratios,
    measure,
    measure_batches,
    renyi_efficiency,
    verdict,
    written,
)
from mmkit.store.textset import TextSet, hash_texts
from mmkit.tokenizer.bytelevel import bytes_tokenizer, lab_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.stretches import stretches
from tests.tokenizer.kinds import KINDS, LINES, kind

GA = lab_tokenizer("ga", [(b"\xea", b"\xb0"), (b"\xea\xb0", b"\x80")])  # 가 is whole, all else is bytes


def wordpiece(*tokens, normalizer=None):
    backend = tokenizers.Tokenizer(models.WordPiece({t: i for i, t in enumerate(["[UNK]", *tokens])}))
    backend.normalizer = normalizer
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.decoder = decoders.WordPiece()
    backend.add_special_tokens(["[UNK]"])
    return Tokenizer("pieces", backend.to_str())


def on(tokenizer, *texts):
    return measure_batches(tokenizer, [Batch(list(texts), "paper")])


def test_every_measure_on_paper():
    # 가|가|␣|EB|82|98 and a|가: eight tokens, of which 가 is three and five others are one each.
    result = on(GA, "가가 나", "a가")
    assert (result.tokens, result.chars, result.bytes, result.records) == (8, 6, 14, 2)
    assert (result.chars_per_token, result.bytes_per_token) == (6 / 8, 14 / 8)
    assert result.tokens_per_word == 8 / 3
    assert result.fragment_share == 1 / 4
    assert (result.unknown_rate, result.round_trip_rate, result.lossless) == (0, 1, True)
    assert result.vocabulary_use == 6 / 261
    entropy = math.log((3 / 8) ** 2.5 + 5 * (1 / 8) ** 2.5) / (1 - 2.5)
    assert result.renyi_efficiency == pytest.approx(entropy / math.log(261))
    assert result.findings == ()


@pytest.mark.parametrize(
    ("uses", "size", "efficiency"),
    [([5, 5, 5, 5], 4, 1), ([7, 7, 0, 0], 4, 0.5), ([9, 0], 2, 0), ([3], 1, 0)],
)
def test_renyi_efficiency_on_paper(uses, size, efficiency):
    assert renyi_efficiency(np.array(uses), size) == pytest.approx(efficiency)


def test_an_unknown_word_is_counted_and_never_wins_unmarked():
    texts = ("똠얌꿍을 먹었다", "먹었다") * 500  # [UNK]|먹|##었다 and 먹|##었다
    lossy, whole = on(wordpiece("먹", "##었다"), *texts), on(bytes_tokenizer(), *texts)
    assert (lossy.tokens, lossy.unknown_rate, lossy.round_trip_rate) == (2500, 1 / 5, 1 / 2)
    assert not lossy.lossless
    assert "500 of 1,000 records" in str(lossy.findings[0])
    sentence, winner = verdict({"pieces": lossy, "bytes": whole})
    assert (sentence.key, winner) == ("measure.winner_lossy", "bytes")
    assert verdict({"a": lossy, "b": lossy}) == (msg("verdict.lossy"), None)


def test_the_verdict_follows_the_figures():
    short, long = on(GA, "가" * 5000), on(bytes_tokenizer(), "가" * 5000)
    sentence, winner = verdict({"bytes": long, "ga": short})
    assert (winner, "ga needs the fewest" in str(sentence), "3.00 times" in str(sentence)) == (
        "ga",
        True,
        True,
    )
    assert verdict({"a": short, "b": short, "bytes": long})[1] is None


def test_a_text_that_spells_the_unknown_token_has_lost_nothing():
    result = on(wordpiece("가"), "[UNK] 가")
    assert (result.unknown_rate, result.lossless) == (0, True)


def test_a_syllable_cut_into_jamo_is_a_fragment():
    ha, final, geul = (unicodedata.normalize("NFD", text) for text in ("하", "\u11ab", "글"))
    tokenizer = wordpiece(ha, f"##{final}", f"##{geul}", normalizer=normalizers.NFD())
    assert on(tokenizer, "한글").fragment_share == 1 / 2


@given(st.text("가힣a é中\ua000\ud7b0😀", max_size=12), st.sets(st.integers(1, 40)))
def test_fragments_equal_a_plain_count(text, cuts):
    data = text.encode()
    edges = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
    ends = accumulate(len(char.encode()) for char in text)
    cut = [bool({end - 1, end - 2} & cuts) for char, end in zip(text, ends, strict=True) if char in "가힣"]
    assert count_fragments(Rows.of_bytes([data[a:b] for a, b in pairwise(edges)])) == (
        len(cut),
        sum(cut),
    )


def test_sources_add_up_however_they_are_batched(monkeypatch):
    batches = [Batch(["가가"], "a"), Batch(["나", "다 라"], "b"), Batch([], "c"), Batch(["가"], "a")]
    whole = measure_batches(GA, batches)
    assert {name: part.tokens for name, part in whole.by_source.items()} == {"a": 3, "b": 10}
    assert (whole.tokens, whole.by_source["a"].fragment_share, whole.fragment_share) == (13, 0, 1 / 2)
    monkeypatch.setattr(chunks, "CHUNK_CHARS", 1)
    assert measure_batches(GA, batches) == whole


def test_a_large_source_that_comes_last_keeps_its_name():
    result = measure_batches(GA, [*(Batch(["가"], str(n)) for n in range(40)), Batch(["가"] * 9, "large")])
    records = {name: each.records for name, each in result.by_source.items()}
    assert (len(records), records["large"], records["(other)"], result.records) == (33, 9, 9, 49)


@pytest.mark.parametrize("name", KINDS)
def test_the_figures_of_any_kind_equal_a_plain_count(name):
    tokenizer, texts = kind(name), [*LINES[:4], "", "3·1 사람 <m> <unk>", "똠 \u3000a\x1fb ", " 안녕"]
    ids, result = tokenizer.encode_batch(texts), on(tokenizer, *texts)
    assert result.tokens == sum(map(len, ids))
    assert result.tokens_per_word == result.tokens / len(" ".join(texts).split())
    assert result.round_trip_rate == sum(map(eq, texts, map(tokenizer.decode, ids))) / len(texts)


@pytest.mark.parametrize("name", ["sample-1024", "byte-fallback", "metaspace", "wordpiece", "added"])
@pytest.mark.parametrize("ending", ["", "  똠"])
def test_a_long_record_is_measured_in_stretches_with_the_same_figures(name, ending, monkeypatch):
    tokenizer, lengths = kind(name), []
    texts = ("짧은 글", " ".join(random.Random(0).choices(LINES[0].split()[:-1], k=1500)) + ending)
    whole, encode_batch = on(tokenizer, *texts), Tokenizer.encode_batch

    def watched(self, texts):
        lengths.extend(map(len, texts))
        return encode_batch(self, texts)

    monkeypatch.setattr(Tokenizer, "encode_batch", watched)
    for module in (encoding, tally):
        monkeypatch.setattr(module, "SLICE_CHARS", 1000)
        monkeypatch.setattr(module, "stretches", partial(stretches, chars=600))
    assert on(tokenizer, *texts) == whole
    assert max(lengths) < 1000


def test_stored_padding_and_truncation_change_no_count():
    backend = tokenizers.Tokenizer.from_str(GA.source)
    backend.enable_padding(length=64)
    backend.enable_truncation(4)
    texts = ("가", "나는 긴 문장이다")
    assert on(Tokenizer("padded", backend.to_str()), *texts) == on(GA, *texts)


def test_training_text_is_marked_and_does_not_win():
    trained = GA.changed(trained_on=TextSet().union(hash_texts(["가" * 5000, "없는 글"])))
    seen = on(trained, "가" * 5000, "나", "다", "라")
    assert seen.training_share == 1 / 4
    assert "25.0% of the records" in str(seen.findings[0])
    sentence, winner = verdict({"ga": seen, "bytes": on(bytes_tokenizer(), "가" * 5000, "나", "다", "라")})
    assert (sentence.key, winner) == ("verdict.overlap", None)
    assert on(trained, "나").training_share == 0


def test_a_sampled_record_of_training_speaks_only_for_its_range(monkeypatch):
    texts = [str(n) for n in range(200)]
    monkeypatch.setattr("mmkit.store.textset.MAX_HASHES", 50)
    trained = GA.changed(trained_on=TextSet(np.sort(hash_texts(texts))[:50]))
    assert on(trained, *texts).training_share == 1


def test_a_template_filled_in_anew_counts_as_training_text_in_its_own_source_only():
    orders = [f"고객님의 주문번호 {n * 7919}번 상품이 오늘 출고되었습니다." for n in range(600)]
    trained = GA.changed(trained_on=TextSet.of(orders[:300]))
    batches = [Batch(orders[300:], "orders"), Batch(["가가 내일은 비가 온다", "배가 고프다"], "other")]
    result = measure_batches(trained, batches)
    assert {name: each.training_share for name, each in result.by_source.items()} == {"orders": 1, "other": 0}
    sentence, winner = verdict({"ga": result, "bytes": measure_batches(bytes_tokenizer(), batches)})
    assert (sentence.key, winner) == ("verdict.overlap", None)


def test_one_lost_record_in_many_still_shows():
    result = on(wordpiece("가"), "나", *["가"] * 20_000)
    assert (written(result, "round_trip_rate"), written(result, "unknown_rate")) == (">99.9%", "<0.01%")


def test_nothing_to_count_is_refused():
    with pytest.raises(InputError, match="no text"):
        on(GA)
    drops_all = Tokenizer("latin", tokenizers.Tokenizer(models.BPE({"a": 0}, [])).to_str())
    with pytest.raises(InputError, match="no token at all"):
        on(drops_all, "가")


def test_the_sample_equals_plain_tokenizers_and_the_lean_count():
    tokenizer, texts, steps = load_tokenizer("sample-1024"), list(Corpus().texts("val")), []
    oracle = tokenizers.Tokenizer.from_str(tokenizer.source)
    full, lean = measure(tokenizer, progress=steps.append), compression(tokenizer)
    assert full.tokens == sum(len(oracle.encode(text).ids) for text in texts)
    assert full.bytes == sum(len(text.encode()) for text in texts)
    assert vars(lean).items() <= vars(full).items()
    assert str(steps[-1].stage) == "Measuring sample-1024"


def test_the_mean_of_ratios_on_paper(tmp_path):
    (tmp_path / "글.txt").write_text("가가\n나\n", encoding="utf-8")
    assert mean_of_ratios(GA, Corpus(val=tmp_path)) == pytest.approx((2 / 2 + 1 / 3) / 2)


def test_command_gives_the_reference_figures(mm, pinned_data, expected):
    ran = mm("measure", "minimind", "--val", pinned_data / "lab/pretrain_val.jsonl", "--json")
    assert expected["borrowed.json"].items() <= ran.json.items()
    assert (ran.json["training_text"], ran.json["lossless"], ran.err) == (False, True, "")


@pytest.mark.parametrize("out", ["folder", "lone.json"])
def test_command_warns_of_training_text(mm, tmp_path, out):
    texts = [f"{n}번째 문장입니다" for n in range(200)]
    corpus = tmp_path / "글.jsonl"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    saved = save_tokenizer(GA.changed(trained_on=TextSet().union(hash_texts(texts))), tmp_path / out)
    ran = mm("measure", saved, "--val", corpus, "--json")
    assert (ran.status, ran.json["training_share"], ran.json["training_text"]) == (0, 1, True)
    assert "Warning: Training text" in ran.err
    ran = mm("measure", saved, "--train", corpus)
    assert "training text" in ran.out
    assert "5%" in ran.err


def test_command_prints_honesty_beside_compression(mm, tmp_path):
    ran = mm("measure", save_tokenizer(wordpiece("가"), tmp_path / "lossy"))
    assert all(word in ran.out for word in ("Chars/token", "Unknown rate", "Round trip", "news"))
    assert "Warning: Lossy" in ran.err
