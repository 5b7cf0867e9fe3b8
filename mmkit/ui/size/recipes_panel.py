"""The Size page's comparison of the recipes, which is trained on request and drawn as it grows."""

from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit.size.drawing import marked
from mmkit.size.figures import recipes_figure
from mmkit.size.recipes import COMPARED_SIZE, SIZES, best_recipe, cached_comparison, compare_recipes
from mmkit.size.study import cache_folder
from mmkit.size.tradeoff import Point, RecipeCurve
from mmkit.ui import charts, jobs, session
from mmkit.ui.size.stage import Scene
from mmkit.ui.text import lead, md, notice, t, table

_CURVES = TypeAdapter(list[RecipeCurve])


def recipes_panel(scene: Scene) -> None:
    corpus, workspace = session.corpus(), session.workspace()
    slot = f"size-recipes-{cache_folder(corpus, workspace).name}"

    def draw(curves: list[RecipeCurve]) -> None:
        charts.show(
            recipes_figure(curves, scene.reference, scene.language, session.palette()), key="size-recipes"
        )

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


def _row(recipe: str, point: Point) -> dict[str, object]:
    return {
        t("size.column_recipe"): marked(recipe, point.lossless),
        t("size.column_size"): f"{point.vocab_size:,}",
        t("size.chars_per_token"): f"{point.chars_per_token:.3f}",
        t("size.column_unknown"): f"{point.unknown_rate:.2%}",
        t("size.column_round_trip"): f"{point.round_trip_rate:.2%}",
    }
