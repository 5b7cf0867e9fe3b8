"""The Split page: its controls, and its three modes of text, ids and chat."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.chat import ROLES, Chat, render_chat, reply_mask
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.ids import decoded, parse_ids, split_of_ids
from mmkit.tokenizer.saved import OURS
from mmkit.tokenizer.spans import Split, split
from mmkit.ui import assets, controls, live, session, url
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import lead, md, notice, t
from mmkit.ui.token_view.view import draw, presenting_toolbar, set_text, text_box, token_view, view_json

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
OPENING = "안녕하세요! 오늘은 한국어를 토큰으로 나눠 봅니다."
_OPENING_OF_IDS = "안녕"
_MAX_DRAWN_IDS = 2_000  # one id may stand for a hundred characters
_EXAMPLE_OF = {text: name for name, text in EXAMPLES.items()}
Turn = tuple[str, str]  # a role and what it says
_OPENING_TURNS = ("한글은 누가 만들었어?", "세종대왕이 만들었습니다.")


@dataclass(frozen=True)
class Display:
    whitespace: bool
    show_ids: bool
    literal_special: bool

    def split(self, tokenizer: Tokenizer, text: str) -> Split:
        return split(
            tokenizer, text, literal_special=self.literal_special, max_span_chars=limits.MAX_DRAWN_CHARS
        )


def split_page() -> None:
    assets.style(__file__, "split.css")
    tokenizers, mode, display = _controls()
    if tokenizers:
        {"text": _text_mode, "chat": _chat_mode, "ids": _ids_mode}[mode](tokenizers, display)
    else:
        notice(msg("split.pick_one"))


def _controls() -> tuple[list[Tokenizer], str, Display]:
    """Draw the controls. Returns the tokenizers, the mode and the display switches."""
    if session.presenting():
        with presenting_toolbar():
            menu = st.popover(md("pickers.tokenizers"), key="split-tokenizers-menu")
            mode, display = _mode(), _display()
        tokenizers = _tokenizers(menu)
    else:
        choosing, switching = st.columns([5, 3], vertical_alignment="top", gap="small")
        with choosing:
            tokenizers = _tokenizers()
        with switching.container(
            horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
        ):
            mode, display = _mode(), _display()
    return tokenizers, mode, display


def _examples() -> None:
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
    return pick_tokenizers("split-tokenizers", usual, url_param="tok", within=menu, labelled=False)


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


def _text_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    _examples()
    _typing(tokenizers, display)


@st.fragment
def _typing(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    live.rerun_if_outdated()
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
            fit=True,
            stage=presenting,
            box=BOX,
        )

    text = text_box(BOX, OPENING, label=t("split.type_here"), rows=1, url_param="text", paint=paint)
    draw(paint(text), key="split-view")


@url.fragment
def _ids_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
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


@url.fragment
def _chat_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    """Rows are aligned by character, so only tokenizers whose templates write the same text share a frame."""
    turns = _edit_turns()
    by_text: dict[str, dict[Tokenizer, Chat]] = {}
    with st.container():  # always there, so that the frames below keep their place
        for tokenizer in tokenizers:
            try:
                chat = render_chat(tokenizer, turns)
                by_text.setdefault(chat.text, {})[tokenizer] = chat
            except InputError as error:
                notice(error.message, "warning")
    for place, chats in enumerate(by_text.values()):
        with st.container(border=len(by_text) > 1 and not session.presenting()):
            _frame(place, chats, display)


def _frame(place: int, chats: dict[Tokenizer, Chat], display: Display) -> None:
    splits, masks, remarks = [], [], dict[str, list[str]]()
    for tokenizer, chat in chats.items():
        splits.append(display.split(tokenizer, chat.text))
        masks.append(reply_mask(tokenizer, chat, literal_special=display.literal_special))
        remarks.setdefault(_remark(chat, masks[-1]), []).append(tokenizer.name)
    stage = session.presenting() and place == 0  # only the first frame can fill the first screen
    token_view(
        splits,
        key=f"split-chat-view-{place}",
        headline=_loss_headline(splits, masks),
        notices=[msg(key, names=", ".join(names)) for key, names in remarks.items()] + notices(splits),
        show_ids=display.show_ids,
        whitespace=display.whitespace,
        loss_masks=masks,
        compact=not stage,
        stage=stage,
    )


def _remark(chat: Chat, mask: list[bool] | None) -> str:
    """The key of the sentence that says which template was used."""
    if chat.own_template:
        return "split.own_template"
    return "split.no_markers" if mask is None else "split.chatml"


def _loss_headline(splits: Sequence[Split], masks: Sequence[list[bool] | None]) -> Message:
    for cut, mask in zip(splits, masks, strict=True):
        if mask:
            key = "split.loss" if any(mask) else "split.no_loss"
            return msg(key, name=cut.name, counted=sum(mask), tokens=len(mask), share=sum(mask) / len(mask))
    return headline(splits)


def _edit_turns() -> list[Turn]:
    """The URL holds the conversation as `turns`, `role1`, `turn1`, `role2` and so on."""
    count = controls.chosen("turns", range(1, limits.MAX_CHAT_TURNS + 1), len(_OPENING_TURNS))
    turns, removed = [], None
    for place in range(1, count + 1):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            turns.append(_edit_turn(place))
            if st.button(
                md("split.remove_turn"),
                key=f"split-remove-{place}",
                icon=":material/close:",
                type="tertiary",
                disabled=count == 1,
            ):
                removed = place
    if st.button(md("split.add_turn"), icon=":material/add:", disabled=count == limits.MAX_CHAT_TURNS):
        _replace_turns(turns, [*turns, ("assistant" if turns[-1][0] == "user" else "user", "")])
    if removed:
        _replace_turns(turns, turns[: removed - 1] + turns[removed:])
    return turns


def _default_turn(place: int) -> Turn:
    """The turn at this place, counted from 1, when the URL says nothing about it."""
    return "user" if place % 2 else "assistant", _OPENING_TURNS[place - 1] if place <= len(
        _OPENING_TURNS
    ) else ""


def _edit_turn(place: int) -> Turn:
    default_role, default_text = _default_turn(place)
    label = "collapsed" if session.presenting() else "visible"
    role = controls.selectbox(
        md("split.role"), f"role{place}", ROLES, default_role, width=150, label_visibility=label
    )
    text = text_box(
        f"split-turn-{place}",
        default_text,
        label=t("split.turn", place=place),
        rows=1,
        max_chars=session.workspace().rights.typed_chars // limits.MAX_CHAT_TURNS,
        url_param=f"turn{place}",
    )
    return role, text


def _replace_turns(old: list[Turn], new: list[Turn]) -> None:
    """Show `new` in place of `old`. Call it after the boxes are drawn, so that `old` includes the last keystroke."""
    url.put("turns", len(new), len(_OPENING_TURNS))
    for place, (role, text) in enumerate(new, 1):
        url.put(f"role{place}", role, _default_turn(place)[0])
        if place > len(old) or text != old[place - 1][1]:
            set_text(f"split-turn-{place}", text)
    for name in ("role", "turn"):
        url.put(f"{name}{len(new) + 1}", None)
    st.rerun()
