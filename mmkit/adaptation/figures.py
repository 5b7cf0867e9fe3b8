"""An adaptation as a table, a verdict, warnings, a curve and a model card."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mmkit.adaptation.chats import written_chats
from mmkit.adaptation.outcome import ENGLISH_TOLERANCE, Adaptation, Scores
from mmkit.figure_style import BLUE, ORANGE, styled
from mmkit.i18n import Language, Message, msg
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.tokenizer.hub import is_hub_id

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FORMATS = {
    "korean_tokens": ",",
    "korean_bits_per_byte": ".3f",
    "other_korean_tokens": ",",
    "other_korean_bits_per_byte": ".3f",
    "english_bits_per_byte": ".3f",
    "chat_bits_per_byte": ".3f",
    "replies_ended": ",",
    "parameters": ",",
    "korean_chars_per_second": ",.1f",
}


def table(adaptation: Adaptation, say: Callable[[Message], str] = str) -> list[dict[str, str]]:
    """The rows, each as {heading: cell}. A figure that is measured only at the end is left out until then."""
    columns = {"before": adaptation.before, "control": adaptation.control, "after": adaptation.after}
    kind, rows = msg(f"adaptation.kind_{adaptation.other_kind or 'own'}"), []
    labels: dict[str, dict[str, Any]] = {
        name: {"kind": kind} for name in _FORMATS if name.startswith("other")
    }
    labels["replies_ended"] = {"replies": len(written_chats("measure"))}
    for name, spec in _FORMATS.items():
        values = {column: getattr(scores, name) for column, scores in columns.items() if scores}
        if None not in values.values():
            label = msg(f"adaptation.row_{name}", **labels.get(name, {}))
            cells = {
                "measure": say(label),
                **{column: format(value, spec) for column, value in values.items()},
                "change": _change(name, values["before"], values["after"]).replace("-", "−"),
            }
            rows.append({say(msg(f"adaptation.column_{column}")): cell for column, cell in cells.items()})
    return rows


def _change(name: str, before: float, after: float) -> str:
    if after == before:
        return "0"
    if name == "replies_ended":  # A share of so few replies would look like a precise measure.
        return f"{after - before:+}"
    return f"{after / before - 1:+.1%}" if before else ""


def verdict(adaptation: Adaptation) -> Message:
    """The tokens saved, the quality on the worse kind of Korean, and whether the new tokens are its cause."""
    before, after = adaptation.before, adaptation.after
    outcome, details = _outcome(adaptation, before)
    quality = msg(f"adaptation.quality_{outcome}", **details)
    if len(adaptation.kinds) > 1 and outcome != "unknown":
        other = next(kind for kind in adaptation.kinds if kind != adaptation.worse_kind(before))
        change, kind = adaptation.ratio(other, before) - 1, msg(f"adaptation.kind_{other}")
        quality = msg("adaptation.worse_of_two", quality=quality, kind=kind, change=change)
    if adaptation.control:
        outcome, details = _outcome(adaptation, adaptation.control)
        if outcome != "worse" and not adaptation.has_fair_control:
            outcome, details = "unfair", {"share": adaptation.control_share}
        quality = msg("adaptation.two", first=quality, second=msg(f"adaptation.control_{outcome}", **details))
    elif outcome == "better":
        quality = msg("adaptation.two", first=quality, second=msg("adaptation.no_control"))
    return msg("adaptation.verdict", saved=1 - after.korean_tokens / before.korean_tokens, quality=quality)


def _outcome(adaptation: Adaptation, rival: Scores) -> tuple[str, dict[str, Any]]:
    """How the adapted model stands against a rival, and the values for the sentence that says so."""
    judged, worse = adaptation.verdict_against(rival), adaptation.worse_kind(rival)
    change, kind = adaptation.ratio(worse, rival) - 1, msg(f"adaptation.kind_{worse}")
    if judged.withheld:
        return "unknown", {}
    if judged.winner is None:
        return "same", {"kind": kind}
    return "worse" if change > 0 else "better", {"kind": kind, "share": abs(change)}


def warnings(adaptation: Adaptation) -> list[Message]:
    found, judged = [], adaptation.verdict
    if judged.withheld and judged.reason and judged.outcome != "overlap":
        found.append(judged.reason)
    if adaptation.lost_chat and adaptation.lost_chat not in found:
        found.append(adaptation.lost_chat)
    if adaptation.finished and not adaptation.other_kind:
        found.append(msg("adaptation.one_kind"))
    if adaptation.format_version < 3:
        found.append(msg("adaptation.chosen_on_report"))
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
    trained = msg(
        "adaptation.terms",
        model=adaptation.model,
        added=adaptation.new_tokens,
        minutes=adaptation.trained_minutes,
        tokens=last.tokens,
        corpus=adaptation.corpus,
        device=adaptation.device.upper(),
        bytes=adaptation.held_out_bytes,
    )
    return (
        msg("adaptation.two", first=trained, second=msg("adaptation.swapped"))
        if adaptation.swapped
        else trained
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
        y=[adaptation.original.korean_bits_per_byte] * 2,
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
