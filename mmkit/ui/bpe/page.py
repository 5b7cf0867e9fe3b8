"""The three parts of "How BPE works": train, encode and decode, compare."""

import inspect
from typing import Any

import orjson
import streamlit as st

from mmkit import limits, views
from mmkit.figure_style import BLUE, GREY
from mmkit.i18n import msg
from mmkit.training import reference
from mmkit.ui import assets, controls, folds, jobs, session, url
from mmkit.ui.text import lead, md, notice, t, table
from mmkit.ui.token_view.view import (
    presenting_toolbar,
    set_text,
    text_box,
    token_view,
    url_text,
)
from mmkit.views.walkthrough import (
    EXAMPLES,
    Walkthrough,
    compare_cuts,
    player_data,
    record_encoding,
    record_training,
    summary,
    verdict,
)

PARTS = ("train", "encode", "cuts")
_MENU, _FOLD = "bpe-examples-menu", "encode"
# The two texts, by their names in the URL.
_DEFAULTS = dict(zip(("text", "new"), EXAMPLES["syllables"], strict=True))
_player = st.components.v2.component(
    "bpe_player",
    js=assets.read(views.__file__, *views.PLAYER_SCRIPTS) + assets.read(__file__, "component.js"),
    css=assets.read(views.__file__, *views.PLAYER_STYLES),
    isolate_styles=False,
)


@url.fragment
def all_parts() -> None:
    """The training, with the other two parts folded below it."""
    assets.style(__file__, "phone.css")
    st.subheader(md("bpe.train_title"), anchor=False, help=md("bpe.train_help"))
    training = _trained(_typed("text"))
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", wrap=False):
        st.caption(md("bpe.examples"), width="content")
        _examples()
    lead(summary(training))
    if training.replay.text:
        _play(player_data(training), "step")
    folds.folded(
        md("bpe.encode_title"), _FOLD, lambda: _later_parts(training), holds=("new", "encode_step", "part")
    )


def _later_parts(training: Walkthrough) -> None:
    st.caption(md("bpe.encode_help"))
    if text := _new_text():
        _encode(training, text)
        st.subheader(md("bpe.cuts_title"), anchor=False, help=md("bpe.cuts_help"))
        _cuts(training, text)


@url.fragment
def one_part() -> None:
    """The layout for a projector: one part fills the screen."""
    with presenting_toolbar():
        labels = {name: md(f"bpe.part_{name}") for name in PARTS}
        part = controls.segmented(
            md("bpe.part"), "part", PARTS, format_func=labels.__getitem__, label_visibility="collapsed"
        )
        with st.popover(md("bpe.examples"), key=_MENU, on_change="rerun"):
            _examples()
    if part == "train":
        training = _trained(_typed("text"))
        if training.replay.text:
            _play(player_data(training), "step")
        lead(summary(training))
    elif text := _new_text():
        training = _trained(url_text("text", _DEFAULTS["text"])[: limits.MAX_WALKTHROUGH_CHARS])
        (_encode if part == "encode" else _cuts)(training, text)


@st.fragment
def source_code() -> None:
    """The code is drawn only once it is unfolded, since colouring it slows every load of the page."""
    expander = st.expander(md("bpe.code_title"), icon=":material/code:", key="bpe-code", on_change="rerun")
    if expander.open:
        with expander:
            st.caption(md("bpe.code_note"))
            st.code(inspect.getsource(reference), language="python")


def _trained(text: str) -> Walkthrough:
    return jobs.inline(record_training, text=text)


def _new_text() -> str:
    if not (text := _typed("new")):
        lead(msg("bpe.encode_empty"))
    return text


def _encode(training: Walkthrough, text: str) -> None:
    replay = record_encoding(text, training.merges)
    applied = len(set(replay.joined_by) - {0})
    counts = {"merges": len(training.merges), "bytes": replay.lengths[0], "tokens": len(replay.ids)}
    lead(msg("bpe.encode_summary", applied=applied, **counts))
    _play(player_data(training, replay), "encode_step")


def _cuts(training: Walkthrough, text: str) -> None:
    cuts = compare_cuts(training, text, session.language())
    splits, colours = [cut.split for cut in cuts], (GREY, GREY, BLUE)
    token_view(splits, key="bpe-cuts", headline=verdict(cuts), scores=False, merges=False, colours=colours)
    rows = [
        {
            t("bpe.column_method"): cut.split.name,
            t("bpe.column_vocabulary"): cut.vocab_size,
            t("bpe.column_tokens"): len(cut.split.ids),
            t("bpe.column_unknown"): cut.unknown,
            t("bpe.column_decoded"): f"{'✓' if cut.split.lossless else '✗'} {cut.decoded}",
        }
        for cut in cuts
    ]
    if not session.presenting():
        for row, cut in zip(rows, cuts, strict=True):
            row[t("bpe.column_at_scale")] = msg(f"bpe.scale_{cut.method}")
    table(rows)


def _typed(name: str) -> str:
    # The box takes far more than is used, so that a long paste gives a result and a notice, not a refusal.
    label, limit = t(f"bpe.label_{name}"), limits.MAX_WALKTHROUGH_CHARS
    text = text_box(f"bpe-{name}", _DEFAULTS[name], label=label, rows=1, url_param=name)
    with st.container():  # always there, so that the player below keeps its place
        if len(text) > limit:
            notice(msg("bpe.cut_short", limit=limit, chars=len(text)))
    return text[:limit]


def _examples() -> None:
    for name in EXAMPLES:
        st.button(md(f"bpe.example_{name}"), key=f"bpe-{name}", on_click=_use_example, args=(name,))


def _use_example(example: str) -> None:
    st.session_state[_MENU] = False  # the open menu would cover the pair counts
    url.put(_FOLD, url.get(_FOLD, False, url.parse_switch))  # the new text is not to open its fold
    for name, text in zip(_DEFAULTS, EXAMPLES[example], strict=True):
        set_text(f"bpe-{name}", text)
        url.put(name, text, _DEFAULTS[name])  # while presenting, one of the two boxes is not drawn


def _play(recording: dict[str, Any], url_param: str) -> None:
    """Send a whole recording, so that a step needs no server. The browser keeps the step in the URL as `url_param`."""
    step = url.get(url_param, 0, int)
    data = recording | {
        "words": views.script_words("bpe", session.language()),
        # No recording has more steps than this, and the browser stops at the last one.
        "start": {"name": url_param, "step": max(0, min(step, 10_000)), "arrivals": url.arrivals()},
        "presenting": session.presenting(),
    }
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS
    _player(key=f"bpe-{url_param}", data=orjson.dumps(data, option=options))
