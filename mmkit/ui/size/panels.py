"""The Size page's data, and its figures below the slider."""

from dataclasses import replace
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit.i18n import Message, msg
from mmkit.model.config import count_parameters, flops_per_token
from mmkit.size import figures
from mmkit.size.recipes import COMPARED_SIZE, SIZES, cached_comparison, compare_recipes
from mmkit.size.study import (
    SizeStudy,
    cache_folder,
    cached_reference,
    cached_study,
    prepare_study,
    size_study,
)
from mmkit.size.tradeoff import MIN_USES, Point, RecipeCurve, SizeCurve
from mmkit.ui import charts, jobs, session
from mmkit.ui.size.stage import COMPUTE, RARE, SHARE, Model
from mmkit.ui.text import escape, lead, md, notice, t, table

_CURVES = TypeAdapter(list[RecipeCurve])


def load_study(largest: int) -> tuple[SizeStudy, Point] | None:
    """From the cache at once; else from a job, whose progress is drawn here."""
    corpus, workspace, borrowed = session.corpus(), session.workspace(), session.borrowed()
    study, reference = cached_study(corpus, largest, workspace), cached_reference(borrowed, corpus, workspace)
    if study is None or reference is None:
        reference = jobs.computed(
            prepare_study, corpus=corpus, largest=largest, borrowed=borrowed.name, workspace=workspace
        )
        if reference is None:
            return None
        with st.spinner(
            md("size.recomputing")
        ):  # shown only if the job could not leave the curve in the cache
            study = size_study(corpus, largest, workspace=workspace)
    if reference.training_share:
        notice(msg("size.reference_overlap", name=reference.name, share=reference.training_share), "warning")
    return study, reference


def cost_panels(curve: SizeCurve, model: Model) -> None:
    language, (left, right) = session.language(), st.columns(2, gap="medium")
    models = figures.MODELS | {model.name: model.config}
    with left:
        _title(msg("size.share_title"))
        charts.show(figures.embedding_figure(models, language, largest=curve.largest), key=SHARE)
        share = count_parameters(replace(model.config, vocab_size=curve.largest)).share
        st.caption(
            md(
                "size.share_caption",
                name=model.name,
                hidden=model.config.hidden_size,
                size=curve.largest,
                share=share,
            )
        )
    with right:
        _title(msg("size.compute_title"))
        charts.show(
            figures.compute_figure(curve, model.name, model.config, language, model.context_tokens),
            key=COMPUTE,
        )
        cheapest = curve.cheapest(model.config, model.context_tokens)
        one, two = (
            flops_per_token(replace(model.config, vocab_size=size), model.context_tokens) for size in (1, 2)
        )
        key = "size.cheapest_at_edge" if cheapest > 0.99 * curve.largest else "size.cheapest"
        formula = md("size.formula", body=2 * one - two, each=two - one, tokens=model.context_tokens)
        st.caption(f"{md(key, name=model.name, size=cheapest)} {formula}")


def text_panels(curve: SizeCurve) -> None:
    language, (left, right) = session.language(), st.columns(2, gap="medium")
    with left:
        _title(msg("size.sources_title"))
        charts.show(figures.sources_figure(curve, language), key="size-sources")
        rates = sorted((float(source.chars_per_token[-1]), name) for name, source in curve.sources.items())
        (low, worst), (high, best) = rates[0], rates[-1]
        key = "size.sources_caption" if len(rates) > 1 else "size.one_source"
        st.caption(md(key, size=curve.largest, best=best, high=high, worst=worst, low=low))
    with right:
        _title(msg("size.rare_title"))
        charts.show(figures.rare_figure(curve, language), key=RARE)
        st.caption(
            md("size.rare_caption", size=curve.largest, count=int(curve.rare_tokens[-1]), uses=MIN_USES)
        )


def recipes_panel(reference: Point) -> None:
    corpus, workspace = session.corpus(), session.workspace()
    slot = f"size-recipes-{cache_folder(corpus, workspace).name}"

    def draw(curves: list[RecipeCurve]) -> None:
        figure = figures.recipes_figure(curves, reference, session.language(), session.palette())
        charts.show(figure, key="size-recipes")

    def draw_so_far(detail: Any) -> None:
        draw(_CURVES.validate_python(detail))

    comparison = cached_comparison(corpus, workspace) or jobs.panel(slot, draw_so_far)
    if comparison is None:
        if not jobs.running(slot):
            st.caption(md("size.recipes_about", count=len(SIZES)))
            arguments = {"corpus": corpus, "workspace": workspace}
            st.button(md("size.compare"), on_click=jobs.start, args=(slot, compare_recipes), kwargs=arguments)
        return
    points = {curve.recipe: curve.nearest(COMPARED_SIZE) for curve in comparison.curves}
    lead(best_recipe(points))
    draw(comparison.curves)
    table([_row(name, point) for name, point in points.items()])
    st.caption(md("size.recipes_caption", size=COMPARED_SIZE))
    for reason in comparison.left_out:
        notice(reason, "warning")


def best_recipe(points: dict[str, Point]) -> Message:
    """A recipe that loses text cannot win, nor one that needed more ids than the lab's."""
    lab = points["minimind"]
    fair = {
        name: p for name, p in points.items() if p is lab or (p.lossless and p.vocab_size <= lab.vocab_size)
    }
    best = max(fair, key=lambda name: fair[name].chars_per_token)
    if best == "minimind":
        return msg("size.lab_recipe_best", size=lab.vocab_size)
    return msg(
        "size.best_recipe",
        size=lab.vocab_size,
        name=best,
        saved=1 - lab.chars_per_token / fair[best].chars_per_token,
    )


def _row(recipe: str, point: Point) -> dict[str, object]:
    return {
        t("size.column_recipe"): msg("size.lossless" if point.lossless else "size.lossy", name=recipe),
        t("size.column_size"): f"{point.vocab_size:,}",
        t("size.chars_per_token"): f"{point.chars_per_token:.3f}",
        t("size.column_unknown"): f"{point.unknown_rate:.2%}",
        t("size.column_round_trip"): f"{point.round_trip_rate:.2%}",
    }


def _title(message: Message) -> None:
    st.markdown(f"##### {escape(message.render(session.language()))}", anchors=False)
