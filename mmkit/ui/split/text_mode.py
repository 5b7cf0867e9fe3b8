"""The Split page on typed text, with examples that each make a point."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from mmkit import limits
from mmkit.i18n import Language, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import split
from mmkit.ui import session
from mmkit.ui.text import md, t
from mmkit.ui.token_view.data import view_json
from mmkit.ui.token_view.view import draw, set_text, text_box

BOX = "split-text"
OPENING = "안녕하세요! 오늘은 한국어를 토큰으로 나눠 봅니다."
EXAMPLES = {
    "particles": "학교가 학교를 학교에서 학교에서는 학교까지도",
    "laughter": "ㅋㅋㅋㅋㅋ 진짜 웃겨 ㅋㅋㅠㅠ",
    "rare": "똠얌꿍 먹고 쀍 소리 낸 펲시맨",
    "hanja": "대한민국 大韓民國, 이씨 李氏 \uf9e1氏",
    "numbers": "2024년 3월 1일, 1,234,567원 (2~3배)",
    "emoji": "좋아요 👍 가족 👨\u200d👩\u200d👧 태극기 🇰🇷",
    "code": 'def 인사(이름):\n\treturn f"안녕, {이름}"',
    "nfd": "한국어 " + unicodedata.normalize("NFD", "한국어"),
    "special": "<|im_start|>user\n안녕<|im_end|>",
    "english": "오늘은 날씨가 좋습니다.\nThe weather is fine today.",
}
_EXAMPLE_OF = {text: name for name, text in EXAMPLES.items()}


@dataclass(frozen=True)
class Display:
    whitespace: bool
    show_ids: bool
    literal_special: bool


def display_options() -> Display:
    with st.popover(md("split.display"), icon=":material/tune:"):
        switches = {
            name: st.toggle(
                md(f"split.option_{name}"),
                name == "whitespace",
                key=f"split-{name}",
                help=md(f"split.help_{name}"),
                persist_state="session",
            )
            for name in ("whitespace", "show_ids", "literal_special")
        }
    return Display(**switches)


def text_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    st.pills(
        md("split.examples"),
        EXAMPLES,
        format_func={name: md(f"split.example_{name}") for name in EXAMPLES}.__getitem__,
        key="split-example",
        on_change=_take_example,
        label_visibility="collapsed",
        wrap=False,
    )
    _typing(tokenizers, display)


def _take_example() -> None:
    if name := st.session_state["split-example"]:
        set_text(BOX, EXAMPLES[name])
    st.session_state["split-example"] = None  # a button, not a choice: the text is the user's from here on


@st.fragment
def _typing(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    colours = [session.palette()(tokenizer.name) for tokenizer in tokenizers]
    paint = partial(_drawing, tokenizers, display, session.language(), colours)
    text = text_box(BOX, OPENING, label=t("split.type_here"), rows=1, url_param="text", paint=paint)
    draw(paint(text), key="split-view")


def _drawing(
    tokenizers: Sequence[Tokenizer], display: Display, language: Language, colours: Sequence[str], text: str
) -> bytes:
    splits = [
        split(tokenizer, text, literal_special=display.literal_special, max_span_chars=limits.MAX_DRAWN_CHARS)
        for tokenizer in tokenizers
    ]
    point = [msg(f"split.point_{_EXAMPLE_OF[text]}")] if text in _EXAMPLE_OF else []
    return view_json(
        splits,
        language,
        colours,
        headline=headline(splits),
        notices=point + notices(splits),
        show_ids=display.show_ids,
        whitespace=display.whitespace,
        box=BOX,
    )
