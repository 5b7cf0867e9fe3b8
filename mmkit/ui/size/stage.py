"""The top of the Size page: the slider, and side by side the sentence, the gain and the cost that move with it."""

from dataclasses import dataclass, replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.figure_style import BLUE
from mmkit.i18n import Language, Message, msg, words
from mmkit.model.pretrained import Model, model_name
from mmkit.size.figures import COST_COLOUR, MEGA, cost_figure, gain_figure, marked
from mmkit.size.study import Rates, SizeStudy
from mmkit.size.tradeoff import Point, SizeFigures
from mmkit.tokenizer.ids import split_of_ids
from mmkit.tokenizer.prefix import ladder
from mmkit.ui import assets, charts, session, url
from mmkit.ui.size.slider import SENTENCE_KEY, Frame, Marker, choice, size_slider
from mmkit.ui.text import Card, cards, lead, t
from mmkit.ui.token_view.view import draw, text_box, view_json

SENTENCE = "어휘가 커지면 토큰은 줄어듭니다."
# The keys of the figures that carry the slider's marker.
GAIN, COST = "size-gain", "size-cost"
CURVE, SHARE, COMPUTE, RARE = "size-curve", "size-share", "size-compute", "size-rare"
_CARDS = ("size-card-sentence", "size-card-gain", "size-card-cost")
_FIGURE_PX, _PRESENTED_FIGURE_PX = 300, 412


@dataclass(frozen=True)
class Scene:
    """What the page shows at any size. A slider step uses it outside the script, where there is no session."""

    study: SizeStudy
    reference: Point
    korean: Rates
    model: Model
    context_tokens: int
    language: Language
    presenting: bool

    @property
    def cheapest(self) -> int:
        return self.study.curve.cheapest(self.model, self.context_tokens)

    def reading(self, size: int) -> SizeFigures:
        return self.study.curve.reading(size, self.model, self.context_tokens)


def stage(scene: Scene, headline: DeltaGenerator, slider: DeltaGenerator) -> None:
    """Draw the three columns here, and the headline and the slider in the places that are given."""
    with st.container(key="size-stage"):
        sentence, gain, cost = st.columns(3, gap="medium")
        readings = [
            column.container(key=key) for column, key in zip((sentence, gain, cost), _CARDS, strict=True)
        ]
    with slider:
        _moving(scene, headline, readings, sentence)
    curve, height = scene.study.curve, _PRESENTED_FIGURE_PX if scene.presenting else _FIGURE_PX
    with gain:
        figure = gain_figure(curve, scene.reference, scene.language, session.palette(), scene.korean)
        charts.show(figure.update_layout(height=height), key=GAIN, title=t("size.card_gain"))
    with cost:
        charts.show(
            cost_figure(curve, scene.model, scene.language).update_layout(height=height),
            key=COST,
            title=t("size.card_cost"),
        )


@url.fragment
def _moving(
    scene: Scene, headline: DeltaGenerator, readings: list[DeltaGenerator], sentence: DeltaGenerator
) -> None:
    with sentence:
        text = text_box(
            *(SENTENCE_KEY, SENTENCE),
            label=t("size.sentence"),
            rows=1,
            max_chars=limits.MAX_SLIDER_CHARS,
            url_param="text",
        )
    size = choice().size(scene.study.curve)
    frame, reading = _frame(scene, text, size), scene.reading(size)
    size_slider(scene.study.curve, scene.cheapest, frame, lambda size: _frame(scene, text, size))
    with headline:
        lead(_headline(reading, scene.reference))
    for place, card in zip(readings, _cards(scene, reading, text), strict=True):
        with place:
            cards([card])
    with sentence:
        draw(frame.split.encode(), key="size-split")


def _frame(scene: Scene, text: str, size: int) -> Frame:
    reading, language = scene.reading(size), scene.language
    texts = {f"{assets.area('size-lead')} .mm-lead": _headline(reading, scene.reference).render(language)}
    for key, card in zip(_CARDS, _cards(scene, reading, text), strict=True):
        texts[f"{assets.area(key)} .mm-card strong"] = words(card.value, language)
        texts[f"{assets.area(key)} .mm-card small"] = words(card.note, language)
    split = replace(split_of_ids(scene.study.tokenizer, _ids(scene, text, size)), name="size")
    view = view_json([split], language, [BLUE], scores=False, stage=scene.presenting, box=SENTENCE_KEY)
    return Frame(size, _markers(reading, language), texts, view.decode())


def _ids(scene: Scene, text: str, size: int) -> list[int]:
    return ladder(scene.study.tokenizer).ids_at(scene.study.tokenizer.encode(text), size)


def _headline(reading: SizeFigures, reference: Point) -> Message:
    change = reference.chars_per_token / reading.chars_per_token - 1
    key = "size.lead_same" if abs(change) < 0.005 else "size.lead_fewer" if change < 0 else "size.lead_more"
    name = marked(reference.name.rpartition("/")[2], reference.lossless)
    return msg(key, size=reading.vocab_size, change=abs(change), name=name)


def _cards(scene: Scene, reading: SizeFigures, text: str) -> list[Card]:
    parameters, tokens = reading.parameters, len(_ids(scene, text, reading.vocab_size))
    return [
        Card(
            msg("size.card_sentence"),
            f"{tokens:,}",
            msg("size.sentence_note", chars=len(text), size=reading.vocab_size),
        ),
        Card(
            msg("size.card_gain"),
            f"{reading.chars_per_token:.2f}",
            msg("size.window_note", chars=round(reading.chars_per_context), tokens=scene.context_tokens),
            BLUE,
            msg("size.rate_help"),
        ),
        Card(
            msg("size.card_cost"),
            f"{parameters.share:.1%}",
            msg("size.share_note", name=model_name(scene.model), total=parameters.total / MEGA),
            COST_COLOUR,
            msg("size.share_help"),
        ),
    ]


def _markers(reading: SizeFigures, language: Language) -> list[Marker]:
    size, rate, share = reading.vocab_size, reading.chars_per_token, reading.parameters.share
    mega, rare = reading.flops_per_char / MEGA, msg("size.rare_count", count=reading.rare_tokens)
    points = {
        GAIN: (rate, "", BLUE),
        COST: (share, "", COST_COLOUR),
        CURVE: (rate, f"{rate:.2f}", BLUE),
        RARE: (reading.rare_tokens / size, rare.render(language), BLUE),
        SHARE: (share, f"{share:.1%}", COST_COLOUR),
        COMPUTE: (mega, f"{mega:,.{2 if mega < 100 else 1}f}", COST_COLOUR),
    }
    return [Marker(assets.area(key), size, *point) for key, point in points.items()]
