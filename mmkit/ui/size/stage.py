"""The top of the Size page: the slider and all that moves with it."""

from dataclasses import dataclass, replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.i18n import Language, Message, msg, words
from mmkit.model.config import MiniMindConfig
from mmkit.size.figures import MEGA, curve_figure, curve_sentences
from mmkit.size.study import SizeStudy
from mmkit.size.tradeoff import Point, Reading, SizeCurve
from mmkit.tokenizer.ids import split_of_ids
from mmkit.tokenizer.prefix import ladder
from mmkit.ui import charts, session
from mmkit.ui.size.slider import SENTENCE_KEY, Frame, Marker, asked_size, size_slider
from mmkit.ui.text import Card, cards, escape, lead, md, notice, t
from mmkit.ui.token_view.data import view_json
from mmkit.ui.token_view.view import draw, text_box

SENTENCE = "어휘가 커지면 필요한 토큰은 줄어듭니다."
CURVE, SHARE, COMPUTE, RARE = "size-curve", "size-share", "size-compute", "size-rare"  # the figures' keys


@dataclass(frozen=True)
class Model:
    name: str
    config: MiniMindConfig
    context_tokens: int


def stage(study: SizeStudy, reference: Point, model: Model) -> None:
    curve = study.curve
    cheapest = curve.cheapest(model.config, model.context_tokens)
    if curve.training_share:
        notice(msg("size.overlap", share=curve.training_share), "warning")
    controls = st.container(gap="xsmall")
    left, right = st.columns([2, 3], gap="medium")
    with controls:
        _moving(study, reference, model, cheapest, left)
    with right:
        figure = curve_figure(curve, reference, session.language(), session.palette(), cheapest=cheapest)
        charts.show(figure.update_layout(height=600) if session.presenting() else figure, key=CURVE)
    sentences = curve_sentences(curve, reference)
    if session.corpus().holds_out:
        sentences.append(msg("size.held_out_share"))
    right.caption(escape(" ".join(sentence.render(session.language()) for sentence in sentences)))


@st.fragment
def _moving(study: SizeStudy, reference: Point, model: Model, cheapest: int, beside: DeltaGenerator) -> None:
    curve, asked = study.curve, asked_size(study.curve)
    size = min(max(asked, curve.smallest), curve.largest)
    language, colour = session.language(), session.palette()("size")
    readings = beside.container(key="size-readings")
    with beside:
        text = text_box(
            SENTENCE_KEY, SENTENCE, label=t("size.sentence"), rows=1, max_chars=limits.MAX_SLIDER_CHARS
        )

    def shown_at(size: int) -> tuple[Reading, Message, list[Card]]:
        reading = curve.reading(size, model.config, model.context_tokens)
        return reading, _headline(reading, reference), _cards(curve, reading, reference, model, cheapest)

    def frame_at(size: int) -> Frame:
        reading, headline, figures = shown_at(size)
        texts = {
            ".st-key-size-lead .mm-lead": [headline.render(language)],
            ".st-key-size-readings strong": [words(card.value, language) for card in figures],
            ".st-key-size-readings small": [words(card.note, language) for card in figures],
        }
        return Frame(size, _markers(reading, language), texts, _split(study, text, size, language, colour))

    frame, (_, headline, figures) = frame_at(size), shown_at(size)
    with st.container(horizontal=True, vertical_alignment="center", key="size-lead"):
        lead(headline)
        save = st.button(md("size.save"), key="size-save", icon=":material/save:", help=md("size.save_help"))
    size_slider(curve, cheapest, frame, frame_at)
    with readings:
        cards(figures)
    with beside:
        draw(frame.split.encode(), key="size-split")
    if size != asked:
        notice(
            msg("size.nearest", asked=asked, size=size, smallest=curve.smallest, largest=curve.largest),
            "warning",
        )
    if save:
        tokenizer = study.tokenizer_at(size, session.corpus())
        st.session_state["toast"] = t("size.saved", name=session.keep(tokenizer, tokenizer.name))
        st.rerun()  # the sidebar lists tokenizers too


def _split(study: SizeStudy, text: str, size: int, language: Language, colour: str) -> str:
    split = split_of_ids(study.tokenizer, ladder(study.tokenizer).ids_at(study.tokenizer.encode(text), size))
    count = msg("size.sentence_count", chars=len(text), tokens=len(split.ids))
    rows = [replace(split, name="size")]
    return view_json(rows, language, [colour], scores=False, headline=count, box=SENTENCE_KEY).decode()


def _headline(reading: Reading, reference: Point) -> Message:
    change = reference.chars_per_token / reading.chars_per_token - 1
    key = "size.lead_same" if abs(change) < 0.005 else "size.lead_fewer" if change < 0 else "size.lead_more"
    name = msg("size.lossless" if reference.lossless else "size.lossy", name=reference.name)
    return msg(key, size=reading.vocab_size, change=abs(change), name=name)


def _cards(curve: SizeCurve, reading: Reading, reference: Point, model: Model, cheapest: int) -> list[Card]:
    least = curve.reading(cheapest, model.config, model.context_tokens).flops_per_char
    over = reading.flops_per_char / least - 1
    return [
        Card(
            msg("size.chars_per_token"),
            f"{reading.chars_per_token:.2f}",
            f"{reference.name}: {reference.chars_per_token:.2f}",
            help=msg("size.rate_help"),
        ),
        Card(
            msg("size.card_window"),
            f"{reading.chars_per_context:,.0f}",
            msg("size.window_note", tokens=model.context_tokens),
            help=msg("size.window_help"),
        ),
        Card(
            msg("size.card_share"),
            f"{reading.parameters.share:.1%}",
            msg("size.share_note", name=model.name, total=reading.parameters.total / MEGA),
            help=msg("size.share_help"),
        ),
        Card(
            msg("size.compute_axis"),
            _mega(reading.flops_per_char),
            msg("size.over_least", over=over) if over else msg("size.at_least"),
            help=msg("size.compute_help"),
        ),
    ]


def _markers(reading: Reading, language: Language) -> list[Marker]:
    size, share = reading.vocab_size, reading.parameters.share
    return [
        Marker(CURVE, size, reading.chars_per_token, f"{reading.chars_per_token:.2f}"),
        Marker(SHARE, size, share, f"{share:.1%}"),
        Marker(COMPUTE, size, reading.flops_per_char / MEGA, _mega(reading.flops_per_char)),
        Marker(
            RARE,
            size,
            reading.rare_tokens / size,
            msg("size.rare_count", count=reading.rare_tokens).render(language),
        ),
    ]


def _mega(flops: float) -> str:
    return f"{flops / MEGA:,.{2 if flops < 100 * MEGA else 1}f}"
