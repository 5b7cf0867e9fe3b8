"""An adaptation as a table, a verdict, warnings, a curve and a model card."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from mmkit.adaptation.outcome import ENGLISH_TOLERANCE, Adaptation
from mmkit.figure_style import BLUE, ORANGE, styled
from mmkit.i18n import Language, Message, msg
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.tokenizer.hub import is_hub_id

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FORMATS = {
    "korean_tokens": ",",
    "korean_bits_per_byte": ".3f",
    "english_bits_per_byte": ".3f",
    "parameters": ",",
    "korean_chars_per_second": ",.1f",
}


def table(adaptation: Adaptation, say: Callable[[Message], str] = str) -> list[dict[str, str]]:
    """The rows, each as {heading: cell}. A figure that is measured only at the end is left out until then."""
    rows = []
    for name, spec in _FORMATS.items():
        before, after = getattr(adaptation.before, name), getattr(adaptation.after, name)
        if after is not None:
            cells = {
                "measure": say(msg(f"adaptation.row_{name}")),
                "before": format(before, spec),
                "after": format(after, spec),
                "change": f"{after / before - 1:+.1%}".replace("-", "−"),
            }
            rows.append({say(msg(f"adaptation.column_{column}")): cell for column, cell in cells.items()})
    return rows


def verdict(adaptation: Adaptation) -> Message:
    judged, change = adaptation.verdict, adaptation.korean_ratio - 1
    if judged.withheld:
        quality = msg("adaptation.quality_unknown")
    elif judged.winner is None:
        quality = msg("adaptation.quality_same")
    else:
        key = "adaptation.quality_worse" if change > 0 else "adaptation.quality_better"
        quality = msg(key, share=abs(change))
    saved = 1 - adaptation.after.korean_tokens / adaptation.before.korean_tokens
    return msg("adaptation.verdict", saved=saved, quality=quality)


def warnings(adaptation: Adaptation) -> list[Message]:
    found, judged = [], adaptation.verdict
    if judged.withheld and judged.reason and judged.outcome != "overlap":
        found.append(judged.reason)
    if adaptation.seen_share > MAX_OVERLAP:
        found.append(msg("adaptation.held_out_seen", share=adaptation.seen_share))
    if adaptation.english_ratio > 1 + ENGLISH_TOLERANCE:
        found.append(msg("adaptation.english_worse", share=adaptation.english_ratio - 1))
    lowest = min(each.korean_bits_per_byte for each in adaptation.checkpoints)
    if lowest < adaptation.best.korean_bits_per_byte:
        found.append(msg("adaptation.passed_over", lowest=lowest, share=ENGLISH_TOLERANCE))
    if not adaptation.keeps_other_text:
        found.append(msg("adaptation.changes_other_text"))
    return found


def terms(adaptation: Adaptation) -> Message:
    """What was trained and measured, and how far the figures reach."""
    last = adaptation.checkpoints[-1]
    return msg(
        "adaptation.terms",
        model=adaptation.model,
        added=adaptation.new_tokens,
        minutes=last.seconds / 60,
        tokens=last.tokens,
        corpus=adaptation.corpus,
        device=adaptation.device.upper(),
        bytes=adaptation.held_out_bytes,
    )


def _escaped(value: object) -> str:
    """Names, prompts and samples on one line, with everything escaped that Markdown or HTML would read."""
    return re.sub(r"[\\`*_\[\]<>|#&~$!]", r"\\\g<0>", " ".join(str(value).split()))


def _markdown_table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(_escaped, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def model_card(adaptation: Adaptation) -> str:
    """The README.md of the adapted model's folder."""
    metadata = ["library_name: transformers", "pipeline_tag: text-generation", "language: [ko, en]"]
    if "/" in adaptation.model and is_hub_id(adaptation.model):
        metadata.append(f"base_model: {json.dumps(adaptation.model.partition('@')[0])}")
    parts = [
        "\n".join(["---", *metadata, "---"]),
        f"# {_escaped(msg('adaptation.card_title', model=adaptation.model))}",
        *([] if adaptation.finished else [_escaped(msg("adaptation.unfinished"))]),
        _escaped(verdict(adaptation)),
        *(f"> {_escaped(warning)}" for warning in warnings(adaptation)),
        _markdown_table(table(adaptation)),
        _escaped(terms(adaptation)),
    ]
    if adaptation.finished:
        samples = {
            str(msg(f"adaptation.column_{column}")): adaptation.prompt + (scores.continuation or "")
            for column, scores in (("before", adaptation.before), ("after", adaptation.after))
        }
        parts += [f"## {msg('adaptation.samples')}", _markdown_table([samples])]
    return "\n\n".join([*parts, _escaped(msg("adaptation.card_licence"))]) + "\n"


def curve(adaptation: Adaptation, language: Language) -> "Figure":
    """Held-out bits per byte at each checkpoint, falling toward the original model's line."""
    from plotly.graph_objects import Figure, Scatter

    def say(name: str) -> str:
        return msg(f"adaptation.{name}").render(language)

    minutes = [each.seconds / 60 for each in adaptation.checkpoints]
    original = Scatter(
        x=[0, max(adaptation.minutes, minutes[-1])],
        y=[adaptation.before.korean_bits_per_byte] * 2,
        name=say("column_before"),
        mode="lines",
        line={"color": ORANGE, "dash": "dash"},
    )
    adapted = Scatter(
        x=minutes,
        y=[each.korean_bits_per_byte for each in adaptation.checkpoints],
        name=say("column_after"),
        mode="lines+markers",
        line={"color": BLUE},
    )
    figure = Figure([original, adapted]).update_xaxes(hoverformat=".1f").update_yaxes(hoverformat=".3f")
    return styled(figure, x_title=say("axis_minutes"), y_title=say("axis_bits"), height=300)
