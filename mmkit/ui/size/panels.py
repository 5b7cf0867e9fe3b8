"""The Size page's data, and the tabs below its slider."""

from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit.i18n import Message, msg, words
from mmkit.model.config import MODELS, count_parameters, flops_per_token
from mmkit.model.pretrained import model_name
from mmkit.size import figures, korean_share
from mmkit.size.figures import add_band, band_sentence, marked, recipes_figure
from mmkit.size.korean_share import SHARES, share_study
from mmkit.size.recipes import COMPARED_SIZE, SIZES, best_recipe, cached_comparison, compare_recipes
from mmkit.size.study import (
    LARGEST_SIZE,
    PreparedStudy,
    SizeStudy,
    prepare_study,
    size_study,
)
from mmkit.size.tradeoff import MIN_USES, Point, RecipeCurve, optimal_band, plotted_sizes
from mmkit.ui import charts, controls, jobs, session
from mmkit.ui.size.stage import COMPUTE, CURVE, RARE, SHARE, Scene
from mmkit.ui.text import escape, lead, md, notice, said, show_findings, t, table

_SHARE_SIZES = (512, 1024, 2048, 4096, 6400, 16_000, 32_000)


def load_study(largest: int) -> tuple[SizeStudy, PreparedStudy] | None:
    """The curve and what is shown beside it, or None while a job's progress is drawn."""
    corpus, workspace = session.corpus(), session.workspace()
    prepared = jobs.computed(
        prepare_study,
        quick=largest == LARGEST_SIZE,  # the sample's study is shipped, so only the point is measured
        corpus=corpus,
        largest=largest,
        borrowed=session.borrowed(),
        workspace=workspace,
    )
    if prepared is None:
        return None
    # The spinner shows only if the job could not leave the curve in the cache.
    with st.spinner(md("size.recomputing")):
        return size_study(corpus, largest, workspace=workspace), prepared


def cost_panel(scene: Scene) -> None:
    curve, model, language = scene.study.curve, scene.model, scene.language
    name, band = words(model_name(model), language), optimal_band(model)
    key = "size.cheapest_at_edge" if scene.cheapest > 0.99 * curve.largest else "size.cheapest"
    lead(msg(key, name=name, size=scene.cheapest))
    left, right = st.columns(2, gap="medium")
    with left:
        _title("size.share_title")
        models = {name: model} | {key: other for key, other in MODELS.items() if key != name}
        figure = figures.embedding_figure(
            models, language, largest=max(curve.largest, band.high if band else 0)
        )
        charts.show(add_band(figure, model, language), key=SHARE)
        at_largest = count_parameters(model, curve.largest)
        about = {"each": at_largest.embedding // curve.largest, "share": at_largest.share}
        _caption(msg("size.share_caption", name=name, size=curve.largest, **about))
    with right:
        _title("size.compute_title")
        figure = figures.compute_figure(curve, name, model, language, scene.context_tokens)
        charts.show(
            add_band(figure, model, language) if band and band.low < curve.largest else figure, key=COMPUTE
        )
        one, two = (flops_per_token(model, scene.context_tokens, vocab_size=size) for size in (1, 2))
        _caption(msg("size.formula", body=2 * one - two, each=two - one, tokens=scene.context_tokens))
    notice(band_sentence(model))


def text_panel(scene: Scene) -> None:
    curve, language = scene.study.curve, scene.language
    first, *more = figures.curve_sentences(curve, scene.reference)
    lead(first)
    figure = figures.curve_figure(
        curve, scene.reference, language, session.palette(), cheapest=scene.cheapest, korean=scene.korean
    )
    charts.show(figure, key=CURVE)
    corpus = session.corpus()
    _caption(*more, *([msg("size.held_out_share", share=corpus.holdout)] if corpus.holds_out else []))
    left, right = st.columns(2, gap="medium")
    with left:
        _title("size.sources_title")
        charts.show(figures.sources_figure(curve, language), key="size-sources")
        rates = sorted((float(source.chars_per_token[-1]), name) for name, source in curve.sources.items())
        (low, worst), (high, best) = rates[0], rates[-1]
        key = "size.sources_caption" if len(rates) > 1 else "size.one_source"
        _caption(msg(key, size=curve.largest, best=best, high=high, worst=worst, low=low))
    with right:
        _title("size.rare_title")
        charts.show(figures.rare_figure(curve, language), key=RARE)
        _caption(
            msg("size.rare_caption", size=curve.largest, count=int(curve.rare_tokens[-1]), uses=MIN_USES)
        )


def korean_share_panel(scene: Scene) -> None:
    curve = scene.study.curve
    largest = min(curve.largest, _SHARE_SIZES[-1])
    choices = [size for size in _SHARE_SIZES if size <= largest] or [largest]
    sizes = plotted_sizes(curve.smallest, largest, *choices, count=40)
    study = jobs.computed(share_study, corpus=session.corpus(), sizes=sizes, workspace=session.workspace())
    if study is None:
        return
    with st.container(horizontal=True):
        percents, usual = [round(100 * share) for share in SHARES[:-1]], min(choices[-1], 6400)
        percent = controls.segmented(
            md("size.korean_share_axis"), "korean", percents, 70, format_func="{}%".format
        )
        size = controls.segmented(md("size.box"), "korean_size", choices, usual, format_func="{:,}".format)
    lead(korean_share.trade_sentence(study, size, percent / 100))
    left, right = st.columns(2, gap="medium")
    with left:
        charts.show(korean_share.by_share_figure(study, size, scene.language), key="size-by-share")
    with right:
        charts.show(korean_share.by_size_figure(study, percent / 100, scene.language), key="size-by-size")
    _caption(korean_share.method_sentence(study))


def _title(key: str) -> None:
    st.markdown(f"##### {md(key)}", anchors=False)


def _caption(*sentences: Message) -> None:
    st.caption(escape(" ".join(map(said, sentences))))


_CURVES = TypeAdapter(list[RecipeCurve])


def recipes_panel(scene: Scene) -> None:
    corpus, workspace = session.corpus(), session.workspace()
    comparing = jobs.Action("size-recipes", compare_recipes, corpus=corpus, workspace=workspace)

    def draw(curves: list[RecipeCurve]) -> None:
        charts.show(
            recipes_figure(curves, scene.reference, scene.language, session.palette()), key="size-recipes"
        )

    def draw_so_far(detail: Any) -> None:
        draw(_CURVES.validate_python(detail))

    comparison = cached_comparison(corpus, workspace) or comparing.result(draw_so_far)
    if comparison is None:
        if not comparing.running:
            st.caption(md("size.recipes_about", count=len(SIZES)))
            st.button(md("size.compare"), on_click=comparing.start)
        return
    points = {curve.recipe: curve.nearest(COMPARED_SIZE) for curve in comparison.curves}
    lead(best_recipe(points, scene.study.curve.held_out.chars))
    draw(comparison.curves)
    table([_row(name, point) for name, point in points.items()])
    st.caption(md("size.recipes_caption", size=COMPARED_SIZE))
    show_findings(comparison.findings)


def _row(recipe: str, point: Point) -> dict[str, object]:
    return {
        t("size.column_recipe"): marked(recipe, point.lossless),
        t("size.column_size"): f"{point.vocab_size:,}",
        t("size.chars_per_token"): f"{point.chars_per_token:.3f}",
        t("size.column_unknown"): f"{point.unknown_rate:.2%}",
        t("size.column_round_trip"): f"{point.round_trip_rate:.2%}",
    }
