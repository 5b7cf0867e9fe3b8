"""Token counts across languages: the figures, their wording, the command and the stored result."""

from dataclasses import replace

import numpy as np
import pytest
import tokenizers

import mmkit
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.languages import figures
from mmkit.languages.counts import SHIPPED_FOR, count, shipped_counts
from mmkit.languages.parallel_text import ParallelText, built_in_pairs, ntrex
from mmkit.languages.parity import Parity, bootstrap_intervals, parity
from mmkit.languages.task import TextChoice, is_kept, run_parity
from mmkit.store.results import Origin, load_stored
from mmkit.store.textset import TextSet, hash_texts
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer

# In bytes: 3 for 1, 6 for 3, 12 for 2.
PAPER = ParallelText("paper", "table", {"ko": ["가", "가나", "가나다라"], "en": ["a", "abc", "ab"]})


def letters(name="letters", unknown="[UNK]"):
    """Knows a, b and c. Anything else is unknown or, without that token, dropped."""
    model = tokenizers.models.BPE(
        {"[UNK]": 0, "a": 1, "b": 2, "c": 3}, [], **({"unk_token": unknown} if unknown else {})
    )
    backend = tokenizers.Tokenizer(model)
    backend.decoder = tokenizers.decoders.Fuse()
    return Tokenizer(name, backend.to_str())


def test_a_case_on_paper():
    result = parity(bytes_tokenizer(), PAPER)
    korean, english = result.costs["bytes"].values()
    assert (korean.tokens, english.tokens, korean.ratio_to_en, korean.chars) == (21, 6, 3.5, 7)
    assert korean.spread == pytest.approx((2.1, 2.5, 3, 4.5, 5.7))
    assert [(pair.number, pair.tokens, pair.english) for pair in korean.worst] == [
        (3, 12, "ab"),
        (1, 3, "a"),
        (2, 6, "abc"),
    ]
    assert (korean.typical.number, english.interval, english.worst) == (1, (1, 1), ())
    assert "hold about 50 of these sentences in English and 14 in Korean" in str(
        figures.window_sentence(result, "ko", 100)
    )


def test_the_bootstrap_keeps_a_sentence_with_its_translation():
    english = np.arange(1, 200)
    assert bootstrap_intervals(np.array([3 * english, english]), 1, seed=0).tolist() == [[3, 3], [1, 1]]


def test_the_interval_is_seeded_and_agrees_with_the_delta_method():
    random = np.random.default_rng(1)
    english = random.integers(5, 60, 1_000)
    lengths = np.array([random.poisson(3 * english), english])
    ratio = lengths[0].sum() / english.sum()
    margin = 1.96 * np.std(lengths[0] - ratio * english) / english.mean() / np.sqrt(len(english))
    interval = bootstrap_intervals(lengths, 1, seed=0)[0]
    assert (interval - ratio) / margin == pytest.approx([-1, 1], abs=0.1)
    assert interval.tolist() == bootstrap_intervals(lengths, 1, 0)[0].tolist()
    assert interval.tolist() != bootstrap_intervals(lengths, 1, 1)[0].tolist()


def test_minimind_on_ntrex(mm, pinned_data, expected):
    ran = mm("parity", "minimind", "--json")
    counts = expected["minimind_tokens_on_ntrex"]
    assert {code: entry["tokens"] for code, entry in ran.json.items()} == counts
    assert ran.json["ko"]["ratio_to_en"] == counts["ko"] / counts["en"]
    assert {(entry["text"], entry["sentences"]) for entry in ran.json.values()} == {("NTREX", 1997)}
    assert "NTREX-128" in ran.err


def test_offline_it_uses_the_built_in_pairs_and_says_so(mm):
    ran, pairs = mm("parity", "bytes", "--json"), built_in_pairs().sentences
    assert {code: entry["tokens"] for code, entry in ran.json.items()} == {
        code: len("".join(sentences).encode()) for code, sentences in pairs.items()
    }
    assert (ran.json["ko"]["text"], ran.json["ko"]["sentences"]) == ("built-in", 100)
    assert "NTREX is not available" in ran.err
    assert "model-written" in mm("parity", "bytes").out


def test_a_lossy_tokenizer_is_marked_wherever_it_appears():
    result = parity([letters(), bytes_tokenizer()], PAPER)
    assert (result.costs["letters"]["ko"].unknown_rate, result.costs["letters"]["en"].lossless) == (1, True)
    assert any("letters is lossy: 3 of 3 Korean" in str(sentence) for sentence in figures.sentences(result))
    assert [row["lossless"] for row in figures.rows(result)] == [False, True, True, True]
    bars = figures.figure(result, "en", Palette()).data
    assert [(bar.name, bar.marker.pattern.shape) for bar in bars] == [
        ("letters (lossy)", ("/",)),
        ("bytes", ("",)),
    ]


def test_a_tokenizer_that_drops_a_language_is_refused():
    with pytest.raises(InputError, match="drops all of the text in “ko”"):
        parity(letters(unknown=None), PAPER)


def test_training_text_is_marked():
    trained = bytes_tokenizer().changed(trained_on=TextSet().union(hash_texts(["가나"])))
    assert "parity.training_text" in [caution.key for caution in list(parity(trained, PAPER).findings)]


def test_a_low_ratio_from_long_english_is_explained(minimind):
    result = parity([minimind, load_tokenizer("sample-1024")], built_in_pairs())
    assert figures.low_ratio(result).params["name"] == "sample-1024"
    assert figures.low_ratio(replace(result, costs={"minimind": result.costs["minimind"]})) is None


@pytest.mark.parametrize("language", ["en", "ko"])
def test_figures_plot_the_counts_and_keep_names_as_text(language):
    result = parity(bytes_tokenizer().changed(name="<b>$x$"), PAPER)
    ratios, lengths = (
        draw(result, language, Palette()).data[0] for draw in (figures.figure, figures.lengths_figure)
    )
    box = figures.spread_figure(result, "ko", language, Palette()).data[0]
    assert (ratios.x, lengths.x, box.median) == ((3.5,), (7, 2), (3,))
    assert 3.5 + ratios.error_x.array[0] == result.costs["<b>$x$"]["ko"].interval[1]
    assert not set("<$") & set(ratios.name + box.name)
    assert all(sentence.render(language) for sentence in figures.sentences(result))


def test_the_command_stores_its_result_with_its_tokenizer(mm, workspace):
    mm("parity", "bytes")
    kept, tokenizer = load_stored(workspace, "parity", Parity), bytes_tokenizer()
    assert kept.result == parity(tokenizer, built_in_pairs())
    assert kept.origin == Origin(None, (tokenizer.sha256,))
    assert is_kept(workspace, kept.result, [tokenizer])
    mm("parity", "sample-1024")
    assert not is_kept(workspace, kept.result, [tokenizer])


@pytest.mark.parametrize("name", SHIPPED_FOR)
def test_the_shipped_counts_are_current(pinned_data, name):
    tokenizer, text = load_tokenizer(name), ntrex()
    shipped = shipped_counts(tokenizer, text)
    assert shipped, "run: python -m mmkit.languages.counts"
    for code, sentences in text.sentences.items():
        np.testing.assert_equal(vars(shipped[code]), vars(count(tokenizer, sentences)))


def test_only_the_built_in_pairs_and_shipped_counts_need_no_job(pinned_data):
    assert TextChoice(built_in=True).is_quick([letters()])
    assert TextChoice().is_quick([bytes_tokenizer()])
    assert not TextChoice().is_quick([bytes_tokenizer(), letters("minimind")])


def test_an_encoding_without_a_table_is_refused(mm):
    ran = mm("parity", "bytes", "--encoding", "cp932")
    assert (ran.status, "--table" in ran.err) == (2, True)


def test_the_kept_result_holds_no_path(mm, workspace, tmp_path):
    assert mm("parity", mmkit.save_tokenizer("bytes", tmp_path / "내 토크나이저")).status == 0
    assert list(load_stored(workspace, "parity", Parity).result.costs) == ["내 토크나이저"]


def test_a_workspace_that_cannot_be_written_costs_only_a_warning(mm, workspace):
    workspace.root.write_bytes(b"")
    ran = mm("parity", "bytes", "--json")
    assert (ran.status, list(ran.json)) == (0, ["ko", "en"])
    assert "not kept for the export" in ran.err


def test_a_guest_reads_no_path_and_starts_no_download(workspace, tmp_path, monkeypatch):
    guest = Workspace(tmp_path / "guest", workspace.root)
    with pytest.raises(InputError, match="upload the table"):
        run_parity([bytes_tokenizer()], TextChoice(table=tmp_path / "pairs.csv"), workspace=guest)
    monkeypatch.delenv("MMKIT_OFFLINE")
    monkeypatch.setattr("requests.get", lambda *_, **__: pytest.fail("a download began"))
    assert run_parity([bytes_tokenizer()], TextChoice(), workspace=guest).kind == "built_in"
