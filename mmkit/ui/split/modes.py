"""The Split page on typed text, and in reverse, on ids."""

from collections.abc import Sequence

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.ids import decoded, parse_ids, split_of_ids
from mmkit.ui import session, url
from mmkit.ui.split.options import BOX, EXAMPLES, Display, examples
from mmkit.ui.text import lead, notice, t
from mmkit.ui.token_view.data import view_json
from mmkit.ui.token_view.view import draw, text_box, token_view

OPENING = "안녕하세요! 오늘은 한국어를 토큰으로 나눠 봅니다."
_OPENING_OF_IDS = "안녕"
_MAX_DRAWN_IDS = 2_000  # one id may stand for a hundred characters
_EXAMPLE_OF = {text: name for name, text in EXAMPLES.items()}


def text_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    examples()
    _typing(tokenizers, display)


@st.fragment
def _typing(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    # live.py calls `paint` outside the script, where `session` is not available, so these are read first.
    language, presenting = session.language(), session.presenting()
    colours = [session.palette()(tokenizer.name) for tokenizer in tokenizers]

    def paint(text: str) -> bytes:
        splits = [display.split(tokenizer, text) for tokenizer in tokenizers]
        point = [msg(f"split.point_{_EXAMPLE_OF[text]}")] if text in _EXAMPLE_OF else []
        return view_json(
            splits,
            language,
            colours,
            headline=headline(splits),
            notices=point + notices(splits),
            show_ids=display.show_ids,
            whitespace=display.whitespace,
            stage=presenting,
            box=BOX,
        )

    text = text_box(BOX, OPENING, label=t("split.type_here"), rows=1, url_param="text", paint=paint)
    draw(paint(text), key="split-view")


@url.fragment
def ids_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    opening = ", ".join(map(str, tokenizers[0].encode(_OPENING_OF_IDS)))
    typed = text_box("split-ids", opening, label=t("split.type_ids"), rows=1, url_param="ids")
    try:
        ids = parse_ids(typed)
        if len(ids) > limits.MAX_TYPED_IDS:
            raise InputError("split.too_many_ids", limit=limits.MAX_TYPED_IDS)
    except InputError as error:
        notice(error.message, "warning")
        return
    lead(msg("split.ids_lead" if ids else "split.no_ids"))
    for place, tokenizer in enumerate(tokenizers if ids else ()):
        with st.container(border=True):
            _decoding(place, tokenizer, ids, display)


def _decoding(place: int, tokenizer: Tokenizer, ids: list[int], display: Display) -> None:
    try:
        text = decoded(tokenizer, ids)
    except InputError as error:
        notice(error.message, "warning")
        return
    token_view(
        [split_of_ids(tokenizer, ids[:_MAX_DRAWN_IDS])],
        key=f"split-ids-view-{place}",
        headline=msg("split.read_by", name=tokenizer.name),
        notices=[msg("split.ids_drawn_in_part", drawn=_MAX_DRAWN_IDS)] * (len(ids) > _MAX_DRAWN_IDS),
        scores=False,
        show_ids=True,
        whitespace=display.whitespace,
    )
    if not session.presenting():  # a projector needs the room for the next tokenizer
        # st.code trims one line break from each end.
        st.code(f"\n{text}\n", language=None, wrap_lines=True, height=200 if len(text) > 1_000 else "content")
