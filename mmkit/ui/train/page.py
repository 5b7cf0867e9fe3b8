"""The Train page: its form, the result of a training, and the tokenizers side by side."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st
from plotly.graph_objects import Figure

from mmkit.errors import InputError
from mmkit.figure_style import styled
from mmkit.i18n import Language, msg
from mmkit.tokenizer.saved import OURS, saved_tokenizers
from mmkit.ui import charts, controls, folds, session, url
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.measures.side_by_side import comparison_table
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import lead, md, notice, show_findings, t, table
from mmkit.ui.train import forms
from mmkit.ui.train.saved_list import saved_list
from mmkit.ui.train.tasks import SavedTraining

_FORMS = {"new": forms.new_vocabulary, "extend": forms.extension}
_MOST_COMPARED, _LATEST_COMPARED = 8, 4


def train_page() -> None:
    with st.container(border=True):
        labels = {mode: md(f"train.mode_{mode}") for mode in _FORMS}
        mode = controls.segmented(
            md("train.mode"), "mode", labels, format_func=labels.__getitem__, label_visibility="collapsed"
        )
        training = _FORMS[mode]()
    saved = list(saved_tokenizers(session.workspace()))
    with st.container():
        done = training.result()
        just_trained = done.name if done and _is_still_saved(done) else None
        if done and just_trained:
            _show_result(done)
    with st.container():
        _comparison([session.borrowed().name, OURS, *saved[-_LATEST_COMPARED:]], just_trained)
    folds.folded(md("train.saved_title"), "saved", saved_list, holds=("page",))


def _is_still_saved(done: SavedTraining) -> bool:
    """Since the training, its tokenizer may have been deleted, and another saved under its name."""
    with suppress(InputError):  # the list of saved tokenizers names the damage
        return session.tokenizer(done.name).sha256 == done.sha256
    return False


def _comparison(usual: list[str], just_trained: str | None) -> None:
    """The table shows what the picker holds, and nothing else."""
    picked = pick_tokenizers(
        "train-compared", usual, _MOST_COMPARED, url_param="tok", label=md("train.compare")
    )
    names = [tokenizer.name for tokenizer in picked]
    if just_trained and just_trained not in names:
        st.button(
            md("train.compare_too", name=just_trained),
            on_click=url.put,
            args=("tok", [*names[: _MOST_COMPARED - 1], just_trained]),
        )
    comparison_table(names)


def _show_result(done: SavedTraining) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("train.saved", name=done.name, size=done.vocab_size), "success")
        if st.button(md("train.try_it"), icon=":material/content_cut:"):
            url.go("split", tok=[session.borrowed().name, done.name])
        tokenizer_download(session.tokenizer(done.name), "train-saved")
    show_findings(done.findings)
    if done.sources:
        table([_source_row(source) for source in done.sources])
        st.caption(md("train.sources_about"))
    if points := done.chars_per_token_by_added:
        added = max(points)
        lead(msg("train.extension_gain", added=added, before=points[0], after=points[added]))
        charts.show(_extension_figure(points, session.language(), session.palette()(done.name)))


def _source_row(source: dict[str, Any]) -> dict[str, object]:
    rate = source["training_chars_per_token"]
    return {
        t("train.source"): source["name"],
        t("train.source_share"): f"{source['share']:.1%}",
        t("train.source_chars"): f"{source['chars']:,}",
        t("train.source_weight"): f"{source['weight']:,.2f}",
        t("train.source_rate"): f"{rate:.3f}" if rate else "–",
    }


def _extension_figure(
    chars_per_token_by_added: Mapping[int, float], language: Language, colour: str
) -> Figure:
    figure = Figure().add_scatter(
        x=list(chars_per_token_by_added),
        y=list(chars_per_token_by_added.values()),
        mode="lines",
        line={"color": colour, "width": 3},
        hovertemplate="+%{x:,}: %{y:.3f}<extra></extra>",
    )
    x_title, y_title = msg("train.added").render(language), msg("train.held_out_rate").render(language)
    return styled(figure, x_title=x_title, y_title=y_title, height=280).update_yaxes(rangemode="tozero")
