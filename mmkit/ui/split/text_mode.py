"""The Split page on typed text."""

from collections.abc import Sequence

import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import session
from mmkit.ui.split.options import BOX, EXAMPLES, Display, examples
from mmkit.ui.text import t
from mmkit.ui.token_view.data import view_json
from mmkit.ui.token_view.view import draw, text_box

OPENING = "안녕하세요! 오늘은 한국어를 토큰으로 나눠 봅니다."
_EXAMPLE_OF = {text: name for name, text in EXAMPLES.items()}


def text_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    examples()
    _typing(tokenizers, display)


@st.fragment
def _typing(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    # `paint` also runs outside the script, where there is no session to ask.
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
