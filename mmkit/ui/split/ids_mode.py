"""The Split page in reverse: ids back to text, under each tokenizer."""

from collections.abc import Sequence

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.ids import decoded, parse_ids, split_of_ids
from mmkit.ui import session, url
from mmkit.ui.split.options import Display
from mmkit.ui.text import lead, notice, t
from mmkit.ui.token_view.view import text_box, token_view

_OPENING = "안녕"
_MAX_DRAWN_IDS = 2_000  # one id may stand for a hundred characters


@url.fragment
def ids_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    opening = ", ".join(map(str, tokenizers[0].encode(_OPENING)))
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
