"""The three parts of "How BPE works": train, encode and decode, compare."""

import inspect

import streamlit as st

from mmkit import limits
from mmkit.figure_style import BLUE, GREY
from mmkit.i18n import msg
from mmkit.training import reference
from mmkit.ui import session
from mmkit.ui.bpe.cuts import compare_cuts, verdict
from mmkit.ui.bpe.player import encoding_player, training_player
from mmkit.ui.bpe.walkthrough import Training, record_encoding, record_training, summary
from mmkit.ui.text import lead, md, notice, t, table
from mmkit.ui.token_view.view import set_text, text_box, token_view

# A text to train on and one to encode, each model-written to make one point.
EXAMPLES = {
    "syllables": ("학교에 가면 학생이 많다. 학교는 크다. 동생도 학교에 간다.", "학생도 학교에 왔다."),
    "endings": ("먹습니다 읽습니다 웃습니다 먹었습니다 읽었습니다 웃었습니다", "읽었다 걸었습니다"),
    "shared": ("가 각 간 갈 감 갑 강 개", "값 객 갓 거"),
    "runs": ("ㅋㅋㅋ 진짜 웃겨 ㅋㅋㅋㅋㅋ 진짜 ㅋㅋㅋㅋ", "ㅋㅋㅋㅋㅋㅋㅋ 대박 🤣"),
    "english": ("she walks, he talks, they walked and talked, we are walking", "he is talking 한국어"),
}
_FIRST = EXAMPLES["syllables"]


def train() -> Training:
    st.subheader(md("bpe.train_title"), anchor=False, help=md("bpe.train_help"))
    text = _typed("bpe-train", _FIRST[0], t("bpe.train_label"))
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.caption(md("bpe.examples"), width="content")
        for name in EXAMPLES:
            st.button(md(f"bpe.example_{name}"), key=f"bpe-{name}", on_click=_use_example, args=(name,))
    training = record_training(text)
    lead(summary(training))
    if text:
        training_player(training, key="bpe-training")
    return training


def encode(training: Training) -> str:
    st.subheader(md("bpe.encode_title"), anchor=False, help=md("bpe.encode_help"))
    text = _typed("bpe-new", _FIRST[1], t("bpe.encode_label"))
    if not text:
        lead(msg("bpe.encode_empty"))
        return text
    replay = record_encoding(text, training.merges)
    applied = len(set(replay.joined_by) - {0})
    counts = {"merges": len(training.merges), "bytes": replay.lengths[0], "tokens": len(replay.ids)}
    lead(msg("bpe.encode_summary", applied=applied, **counts))
    encoding_player(training, replay, key="bpe-encoding")
    return text


def compare(training: Training, text: str) -> None:
    st.subheader(md("bpe.cuts_title"), anchor=False, help=md("bpe.cuts_help"))
    cuts = compare_cuts(training, text, session.language())
    splits, colours = [cut.split for cut in cuts], (GREY, GREY, BLUE)
    token_view(splits, key="bpe-cuts", headline=verdict(cuts), scores=False, merges=False, colours=colours)
    table(
        [
            {
                t("bpe.column_method"): cut.split.name,
                t("bpe.column_vocabulary"): cut.vocab_size,
                t("bpe.column_tokens"): len(cut.split.ids),
                t("bpe.column_unknown"): cut.unknown,
                t("bpe.column_decoded"): f"{'✓' if cut.split.lossless else '✗'} {cut.decoded}",
                t("bpe.column_at_scale"): msg(f"bpe.scale_{cut.method}"),
            }
            for cut in cuts
        ]
    )


def source_code() -> None:
    with st.expander(md("bpe.code_title"), icon=":material/code:"):
        st.caption(md("bpe.code_note"))
        st.code(inspect.getsource(reference), language="python")


def _typed(key: str, default: str, label: str) -> str:
    # The box takes far more than is used, so that a long paste gives a result and a notice, not a refusal.
    text, limit = text_box(key, default, label=label, rows=1), limits.MAX_WALKTHROUGH_CHARS
    with st.container():  # always there, so that the player below keeps its place
        if len(text) > limit:
            notice(msg("bpe.cut_short", limit=limit, chars=len(text)))
    return text[:limit]


def _use_example(name: str) -> None:
    set_text("bpe-train", EXAMPLES[name][0])
    set_text("bpe-new", EXAMPLES[name][1])
