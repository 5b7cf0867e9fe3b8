"""A split as static HTML, for notebooks: no script, so it also shows where a notebook is only viewed."""

from html import escape
from pathlib import Path

from mmkit.i18n import msg
from mmkit.tokenizer.pieces import WHITESPACE_SIGNS, label
from mmkit.tokenizer.spans import Span, Split

_MAX_SPANS = 2_000  # the drawing is saved inside the notebook


def split_html(split: Split) -> str:
    spans = split.spans[:_MAX_SPANS]
    drawn_chars = sum(len(span.text) for span in spans)
    facts = [split.name, split.count, msg("split.rate", rate=split.chars_per_token), *split.damage]
    if drawn_chars < len(split.text):
        facts.append(msg("split.first_chars", drawn=drawn_chars, chars=len(split.text)))
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    return (
        f'<div class="mm-split"><style>{style}</style><p>{escape(" · ".join(map(str, facts)))}</p>'
        f"<div>{''.join(_span_html(span, split) for span in spans)}</div></div>"
    )


def _span_html(span: Span, split: Split) -> str:
    def token(id_: int, tag: str, content: str) -> str:
        title = f"id {id_}: {split.pieces[id_].hex(' ').upper()}"
        return f'<{tag} data-token-id="{id_}" title="{title}">{content}</{tag}>'

    text = escape(span.text.translate(WHITESPACE_SIGNS))
    if span.is_one_token:
        drawn = token(span.ids[0], "b", text)
    else:
        parts = (token(id_, "i", escape(label(split.pieces[id_], " {} ").strip(" "))) for id_ in span.ids)
        drawn = f"<b>{text}</b><span>{''.join(parts)}</span>"
    return f'<span class="mm-{span.mark or "plain"}">{drawn}</span>' + "<br>" * span.text.endswith("\n")
