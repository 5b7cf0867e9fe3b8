import io
import zipfile
from dataclasses import replace

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.figure_style import Palette
from mmkit.i18n import LANGUAGES
from mmkit.measure.curve import token_counts
from mmkit.measure.metrics import measure
from mmkit.model.config import MODELS, SMALL
from mmkit.size import figures
from mmkit.size import recipes as size_recipes
from mmkit.size import study as lab
from mmkit.size.recipes import best_recipe, compare_recipes
from mmkit.size.study import cached_study, reference_point, size_study
from mmkit.size.tradeoff import MIN_USES, Point, RecipeCurve
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.formats.files import folder_files
from mmkit.training.recipes.table import RECIPES
from mmkit.training.train import TrainOptions, train


def written(folder, train_text, val_text):
    (folder / "train.txt").write_text(train_text, encoding="utf-8")
    (folder / "val.txt").write_text(val_text, encoding="utf-8")
    return Corpus("mine", (str(folder / "train.txt"),), (str(folder / "val.txt"),))


def unzipped(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def test_every_series_equals_measuring_a_retrained_tokenizer(workspace):
    size_study(largest=900)
    study, small = cached_study(Corpus(), 900, workspace), train(500)
    curve, held_out = study.curve, measure(small)
    assert (curve.smallest, curve.largest, curve.ran_out, curve.training_share) == (259, 900, False, 0)
    assert curve.held_out.chars_per_token[500] == held_out.chars_per_token
    assert curve.training.tokens[500] == measure(small, part="train").tokens
    assert {name: s.tokens[500] for name, s in curve.sources.items()} == {
        name: m.tokens for name, m in held_out.by_source.items()
    }
    assert curve.rare_tokens[500] == (token_counts(small, Corpus().texts("train"))[259:] < MIN_USES).sum()
    saved = study.tokenizer_at(500, Corpus())
    assert folder_files(saved) == folder_files(small)
    assert saved.trained_on.hashes.tolist() == small.trained_on.hashes.tolist()


def test_the_cache_follows_the_content(tmp_path):
    corpus, steps = written(tmp_path, "가나\n", "가\n"), []
    assert size_study(corpus).curve.largest == 264
    assert size_study(corpus, progress=steps.append).curve.ran_out
    assert steps == []
    written(tmp_path, "가나다\n", "가\n")
    assert size_study(corpus).curve.largest == 267


@pytest.mark.parametrize(
    "damage", [lambda old: old[:40], lambda old: b"", lambda old: old.replace(b"0.5", b"0.7")[:-1] + b"9"]
)
def test_a_damaged_cache_is_computed_again(tmp_path, workspace, damage):
    corpus = written(tmp_path, "가나\n", "가a\n")
    tokens, point = (
        size_study(corpus).curve.held_out.tokens.tolist(),
        reference_point(bytes_tokenizer(), corpus),
    )
    entries = list((workspace.cache / "curves").iterdir())
    assert len(entries) == 2
    for file in entries:
        file.write_bytes(damage(file.read_bytes()))
    assert cached_study(corpus, lab.LARGEST_SIZE, workspace) is None
    assert size_study(corpus).curve.held_out.tokens.tolist() == tokens
    assert reference_point(bytes_tokenizer(), corpus) == point
    assert cached_study(corpus, lab.LARGEST_SIZE, workspace) is not None


def test_a_cached_curve_gives_the_same_findings(tmp_path, workspace):
    text = "가나다 라마\n문의는 010-5531-9042\n"
    arguments = (written(tmp_path, text, text), 300, bytes_tokenizer(), workspace)
    first = lab.prepare_study(*arguments)
    assert {"size.overlap", "recipes.personal_passed_over"} <= {finding.key for finding in first.findings}
    assert lab.prepare_study(*arguments, progress=pytest.fail) == first


def test_guests_share_the_built_in_curves_and_keep_their_own(tmp_path, workspace):
    guest, own = Workspace(tmp_path / "guest", presenter=workspace.root), written(tmp_path, "가나\n", "가\n")
    assert lab.curve_entry(Corpus(), guest, "x") == lab.curve_entry(Corpus(), workspace, "x")
    size_study(own, 300, workspace=guest)
    assert cached_study(own, 300, guest) is not None
    assert cached_study(own, 300, workspace) is None


def test_the_study_that_ships_is_what_training_gives(workspace):
    """If this fails, run `python -m mmkit.size.study`."""
    shipped = cached_study(Corpus(), lab.LARGEST_SIZE, workspace)
    trained = lab.compute_study(Corpus(), lab.LARGEST_SIZE, workspace)
    assert unzipped(lab.study_bytes(shipped)) == unzipped(lab.study_bytes(trained))
    korean = lab.korean_rates(Corpus(), lab.LARGEST_SIZE, workspace)
    assert korean == lab.compute_korean_rates(Corpus(), lab.LARGEST_SIZE, workspace)
    size, rate = korean[20]
    assert rate == measure(train(size, options=TrainOptions(recipe="korean"))).chars_per_token


def test_the_reference_keeps_the_name_it_is_asked_under(tmp_path):
    corpus = written(tmp_path, "가나\n", "가a\n")
    assert reference_point(bytes_tokenizer(), corpus) == Point("bytes", 259, 0.5)
    assert reference_point(bytes_tokenizer().changed(name="other"), corpus) == Point("other", 259, 0.5)


def test_recipes_are_drawn_at_their_actual_sizes(tmp_path, monkeypatch):
    monkeypatch.setattr(
        size_recipes, "RECIPES", {name: RECIPES[name] for name in ("minimind", "roberta", "bert")}
    )
    corpus = written(tmp_path, "".join(f"밥을 먹었다 {n}\n" for n in range(20)), "똠얌꿍을 먹었다 ㅋㅋ\n")
    steps, sizes = [], (210, 270, 5000)  # the first is under WordPiece's floor, the last past every pair
    comparison = compare_recipes(corpus, sizes=sizes, progress=steps.append)
    assert {curve.recipe: curve.lossless for curve in comparison.curves} == {
        "minimind": True,
        "roberta": False,
        "bert": False,
    }
    for curve in comparison.curves:
        trained = train(270, corpus, TrainOptions(recipe=curve.recipe))
        point = curve.nearest(270)
        assert (point.vocab_size, point.chars_per_token) == (
            trained.vocab_size,
            measure(trained, corpus).chars_per_token,
        )
        assert curve.points[-1].vocab_size < 400
    assert [curve["recipe"] for curve in steps[-1].detail] == ["minimind", "roberta"]
    assert compare_recipes(corpus, sizes=sizes, progress=pytest.fail) == comparison


def test_a_recipe_that_cannot_be_trained_is_left_out_with_its_reason(monkeypatch):
    monkeypatch.setattr(size_recipes, "RECIPES", {name: RECIPES[name] for name in ("minimind", "bert")})
    comparison = compare_recipes(Corpus(), sizes=(300,))
    assert [curve.recipe for curve in comparison.curves] == ["minimind"]
    assert "bert" in str(comparison.findings[0])


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("text", ["ab\n", "가나 가나다\n"])  # the first has one pair
def test_figures_draw_the_curve_and_keep_names_as_text(tmp_path, language, text):
    curve = size_study(written(tmp_path, text, "가나\n")).curve
    reference = Point("<b>x", 6400, 0.4, unknown_rate=0.5)
    main = figures.curve_figure(curve, reference, language, Palette(), cheapest=curve.cheapest(SMALL))
    rows = figures.curve_rows(curve, reference)
    assert list(main.data[0].x) == [row["vocab_size"] for row in rows]
    assert list(main.data[0].y) == [row["held_out_chars_per_token"] for row in rows]
    assert any(f"{curve.largest}" in note.text for note in main.layout.annotations)
    recipes = figures.recipes_figure(
        [RecipeCurve("bert", [reference], False)], reference, language, Palette()
    )
    mark = {"en": "loses text", "ko": "원문 손실"}[language]
    assert mark in main.data[2].name and mark in recipes.data[0].name
    assert "<b>" not in main.data[2].name + recipes.data[1].text[0]
    assert list(figures.sources_figure(curve, language).data[0].y) == list(main.data[0].y)
    assert figures.rare_figure(curve, language).data[0].customdata[-1] == curve.largest - 259
    compute = figures.compute_figure(curve, "SMALL", SMALL, language)
    assert compute.data[1].y[0] == min(compute.data[0].y)
    keys = [sentence.key for sentence in figures.curve_sentences(curve, reference)]
    assert keys == ["size.unbeaten" if text == "ab\n" else "size.overtaken", "size.gap", "size.ran_out"]


def test_recipes_with_the_same_curve_can_both_be_seen():
    points = [Point("", size, size / 1000) for size in range(300, 9000, 100)]
    curves = [RecipeCurve(name, points, True) for name in ("minimind", "roberta", "morpheme")]
    lines = figures.recipes_figure(curves, points[0], "en", Palette()).data[:3]
    assert lines[0].line.width > lines[1].line.width > lines[2].line.width
    assert max(map(sum, zip(*(map(bool, line.marker.size) for line in lines), strict=True))) == 1


def test_the_embedding_figure_has_the_reference_shares(expected):
    drawn = {
        line.name: dict(zip(line.x, line.y, strict=True))
        for line in figures.embedding_figure(MODELS, "en").data
    }
    rows = {(row["model"], row["vocab_size"]): row for row in figures.embedding_rows(MODELS)}
    for key, model, size in (
        ("minimind3", "MiniMind-3", 6400),
        ("ours", "SMALL", 1024),
        ("ours_vocab6400", "SMALL", 6400),
    ):
        assert drawn[model][size] == expected["embed_share.json"][key]["share"]
        assert rows[model, size].items() >= expected["embed_share.json"][key].items()


def test_neither_a_lossy_recipe_nor_a_larger_vocabulary_wins():
    points = {
        "minimind": Point("a", 6400, 2.0),
        "bert": Point("b", 6400, 3.0, unknown_rate=0.1, round_trip_rate=0.5),
        "unigram": Point("c", 9000, 2.8),
    }
    assert best_recipe(points, 9000).key == "size.lab_recipe_best"
    winner = best_recipe(points | {"compact": Point("d", 6400, 2.5)}, 9000)
    assert "compact" in str(winner) and "20.0% fewer" in str(winner)
    assert best_recipe(points | {"compact": Point("d", 6400, 2.001)}, 9000).key == "verdict.tie"
    assert best_recipe(points, 9).key == "verdict.too_little_text"
    seen = {name: replace(point, training_share=0.5) for name, point in points.items()}
    assert best_recipe(seen, 9000).key == "verdict.overlap"
