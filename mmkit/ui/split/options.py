"""The controls at the top of the Split page: tokenizers, kind of input, examples and display switches."""

import unicodedata
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import OURS
from mmkit.tokenizer.spans import Split, split
from mmkit.ui import controls, session
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import md
from mmkit.ui.token_view.view import presenting_toolbar, set_text

BOX = "split-text"
MODES = ("text", "chat", "ids")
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
_SWITCHES = {"whitespace": True, "show_ids": False, "literal_special": False}


@dataclass(frozen=True)
class Display:
    whitespace: bool
    show_ids: bool
    literal_special: bool

    def split(self, tokenizer: Tokenizer, text: str) -> Split:
        return split(
            tokenizer, text, literal_special=self.literal_special, max_span_chars=limits.MAX_DRAWN_CHARS
        )


def choose() -> tuple[list[Tokenizer], str, Display]:
    """Draw the controls. Returns the tokenizers, the mode and the display switches."""
    if session.presenting():
        with presenting_toolbar():
            menu = st.popover(md("pickers.tokenizers"), key="split-tokenizers-menu")
            mode, display = _mode(), _display()
        tokenizers = _tokenizers(menu)
    else:
        choosing, switching = st.columns([5, 3], vertical_alignment="bottom", gap="small")
        with choosing:
            tokenizers = _tokenizers()
        with switching.container(
            horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
        ):
            mode, display = _mode(), _display()
    return tokenizers, mode, display


def examples() -> None:
    st.pills(
        md("split.examples"),
        EXAMPLES,
        format_func={name: md(f"split.example_{name}") for name in EXAMPLES}.__getitem__,
        key="split-example",
        on_change=_take_example,
        label_visibility="collapsed",
        wrap=False,
    )


def _take_example() -> None:
    if name := st.session_state["split-example"]:
        set_text(BOX, EXAMPLES[name])
    st.session_state["split-example"] = None  # an example acts as a button, and does not stay selected


def _tokenizers(menu: DeltaGenerator | None = None) -> list[Tokenizer]:
    usual = [session.borrowed().name, OURS, session.ours()]
    return pick_tokenizers("split-tokenizers", usual, url_param="tok", within=menu)


def _mode() -> str:
    labels = {name: md(f"split.mode_{name}") for name in MODES}
    return controls.segmented(
        md("split.mode"), "mode", MODES, format_func=labels.__getitem__, label_visibility="collapsed"
    )


def _display() -> Display:
    with st.popover(md("split.display"), icon=":material/tune:"):
        switches = {
            name: controls.toggle(md(f"split.option_{name}"), name, usual, help=md(f"split.help_{name}"))
            for name, usual in _SWITCHES.items()
        }
    return Display(**switches)
