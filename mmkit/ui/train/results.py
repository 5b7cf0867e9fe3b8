"""What the Train page shows of the tokenizer that it has just trained."""

from contextlib import suppress
from typing import Any

import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.ui import charts, session, url
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.text import lead, md, notice, t, table
from mmkit.ui.train.figure import extension_figure
from mmkit.ui.train.tasks import Outcome


def outcome(done: Outcome) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("train.saved", name=done.name, size=done.vocab_size), "success")
        if st.button(md("train.try_it"), icon=":material/content_cut:"):
            url.go("split", tok=[session.borrowed().name, done.name])
        with suppress(InputError):  # the list of saved tokenizers names the damage
            tokenizer_download(session.tokenizer(done.name), "train-saved")
    for warning in done.warnings:
        notice(warning, "warning")
    if done.sources:
        table([_source_row(source) for source in done.sources])
        st.caption(md("train.sources_about"))
    if points := done.chars_per_token_by_added:
        added = max(points)
        lead(msg("train.extension_gain", added=added, before=points[0], after=points[added]))
        charts.show(extension_figure(points, session.language(), session.palette()(done.name)))


def _source_row(source: dict[str, Any]) -> dict[str, object]:
    rate = source["training_chars_per_token"]
    return {
        t("train.source"): source["name"],
        t("train.source_share"): f"{source['share']:.1%}",
        t("train.source_chars"): f"{source['chars']:,}",
        t("train.source_weight"): f"{source['weight']:,.2f}",
        t("train.source_rate"): f"{rate:.3f}" if rate else "–",
    }
