"""The parts of the Languages page that draw a result."""

from collections.abc import Sequence

import streamlit as st

from mmkit.languages import figures
from mmkit.languages.parallel_text import ENGLISH
from mmkit.languages.parity import USUAL_WINDOW_TOKENS, Parity, language_name
from mmkit.languages.task import is_kept, keep_parity
from mmkit.store.workspace import check_room
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import split
from mmkit.ui import charts, controls, folds, session, url
from mmkit.ui.text import escape, lead, md, notice, said, show_findings, t, table
from mmkit.ui.token_view.view import token_view

_WINDOWS = (512, 2_048, USUAL_WINDOW_TOKENS, 32_768, 131_072)
_PRESENTED_FIGURE_PX = 440  # what a screen of 720 pixels has left under the headline


def show(result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    lead(figures.headline(result))
    show_findings(result.findings)
    figure = figures.figure(result, session.language(), session.palette())
    if session.presenting():
        figure.update_layout(height=_PRESENTED_FIGURE_PX)
    charts.show(figure, key="languages-ratio")
    for remark in filter(None, (figures.low_ratio(result), *result.notes)):
        notice(remark)
    with st.container(horizontal=True, vertical_alignment="center"):
        about = (_totals(result), t("parity.ratio_help"), said(figures.credit(result)))
        st.caption(escape(" ".join(about)), width="stretch")
        _keep_button(result, tokenizers)
    folds.folded(md("parity.length_title"), "lengths", lambda: _lengths(result))
    folds.folded(
        md("parity.closer_title"),
        "closer",
        lambda: _closer_look(result, tokenizers),
        holds=("language", "window", "ranked_by", "pair"),
    )
    folds.folded(md("parity.all_figures"), "figures", lambda: _all_figures(result))


def _totals(result: Parity) -> str:
    code = figures.main_language(result)
    return " ".join(
        t(
            "parity.totals",
            name=name,
            language=language_name(code),
            tokens=costs[code].tokens,
            english=costs[ENGLISH].tokens,
        )
        for name, costs in result.costs.items()
    )


def _lengths(result: Parity) -> None:
    st.caption(md("parity.length_help"))
    charts.show(figures.lengths_figure(result, session.language(), session.palette()), key="languages-length")


@url.fragment
def _closer_look(result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    """One language against English: by sentence, in a context window, and pair by pair."""
    code, language, palette = _pick_language(result), session.language(), session.palette()
    spread, window = st.columns(2, gap="medium")
    with spread:
        st.subheader(md("parity.spread_title"), anchor=False, help=md("parity.spread_help"))
        st.text(figures.spread_sentence(result, code).render(language))
        charts.show(figures.spread_figure(result, code, language, palette), key="languages-spread")
    with window:
        st.subheader(md("parity.window_title"), anchor=False, help=md("parity.window_help"))
        tokens = controls.chosen("window", _WINDOWS, USUAL_WINDOW_TOKENS)
        st.text(figures.window_sentence(result, code, tokens).render(language))
        charts.show(figures.window_figure(result, code, tokens, language, palette), key="languages-fit")
        controls.segmented(
            md("parity.window_size"),
            "window",
            _WINDOWS,
            USUAL_WINDOW_TOKENS,
            format_func="{:,}".format,
            label_visibility="collapsed",
        )
    _pairs(result, tokenizers, code)


def _all_figures(result: Parity) -> None:
    table(
        [
            {
                t("parity.column_tokenizer"): row["tokenizer"],
                t("parity.column_language"): language_name(row["language"]),
                t("parity.column_tokens"): f"{row['tokens']:,}",
                t("parity.ratio_title"): f"{row['ratio_to_en']:.3f}",
                t("parity.column_interval"): f"{row['ratio_low']:.3f} – {row['ratio_high']:.3f}",
                t("parity.column_rate"): f"{row['chars_per_token']:.2f}",
                t("parity.column_unknown"): f"{round(row['unknown_rate'] * row['tokens']):,}",
                t("parity.column_changed"): f"{round((1 - row['round_trip_rate']) * result.sentences):,}",
            }
            for row in figures.rows(result)
        ]
    )


def _keep_button(result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    def keep() -> None:
        check_room(session.workspace())
        keep_parity(session.workspace(), result, tokenizers)

    kept = is_kept(session.workspace(), result, tokenizers)
    st.button(
        md("parity.kept" if kept else "parity.keep"),
        key="languages-keep",
        icon=":material/check:" if kept else ":material/bookmark_add:",
        help=md("parity.keep_help"),
        disabled=kept,
        on_click=keep,
    )


def _pick_language(result: Parity) -> str:
    labels = {code: escape(_name(code)) for code in result.languages if code != ENGLISH}
    usual = figures.main_language(result)
    if len(labels) == 1:
        return usual
    return controls.segmented(
        md("parity.closer_look"), "language", labels, usual, format_func=labels.__getitem__
    )


def _pairs(result: Parity, tokenizers: Sequence[Tokenizer], code: str) -> None:
    st.subheader(md("parity.pairs_title"), anchor=False, help=md("parity.pairs_help"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.selectbox(md("parity.ranked_by"), "ranked_by", result.costs, width=260)
        cost = result.costs[name][code]
        pairs = {str(rank): pair for rank, pair in enumerate(cost.worst, 1)} | {"typical": cost.typical}
        labels = {rank: md("parity.pair_worst", rank=rank) for rank in pairs}
        labels["typical"] = md("parity.pair_typical")
        pair = pairs[
            controls.segmented(md("parity.which_pair"), "pair", pairs, format_func=labels.__getitem__)
        ]
    counts = {
        "tokens": pair.tokens,
        "english": pair.english_tokens,
        "ratio": pair.tokens / pair.english_tokens,
    }
    st.text(t("parity.pair", number=pair.number, name=name, language=language_name(code), **counts))
    sides = {code: pair.text, ENGLISH: pair.english}
    for column, (side, text) in zip(st.columns(2, gap="medium"), sides.items(), strict=True):
        with column:
            st.caption(escape(_name(side)))
            splits = [split(tokenizer, text) for tokenizer in tokenizers]
            token_view(splits, key=f"languages-{'english' if side == ENGLISH else 'other'}", compact=True)
    st.caption(md("parity.pairs_note"))


def _name(code: str) -> str:
    return language_name(code).render(session.language())
