"""The model card, README.md, of an adapted model's folder."""

import json
import re

from mmkit.adaptation import wording
from mmkit.adaptation.outcome import Adaptation
from mmkit.i18n import msg
from mmkit.tokenizer.hub import is_hub_id


def _text(value: object) -> str:
    """Names, prompts and samples on one line, with everything escaped that Markdown or HTML would read."""
    return re.sub(r"[\\`*_\[\]<>|#&~$!]", r"\\\g<0>", " ".join(str(value).split()))


def _table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(_text, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def model_card(adaptation: Adaptation) -> str:
    metadata = ["library_name: transformers", "pipeline_tag: text-generation", "language: [ko, en]"]
    if "/" in adaptation.model and is_hub_id(adaptation.model):
        metadata.append(f"base_model: {json.dumps(adaptation.model.partition('@')[0])}")
    parts = [
        "\n".join(["---", *metadata, "---"]),
        f"# {_text(msg('adaptation.card_title', model=adaptation.model))}",
        *([] if adaptation.finished else [_text(msg("adaptation.unfinished"))]),
        _text(wording.verdict(adaptation)),
        *(f"> {_text(warning)}" for warning in wording.warnings(adaptation)),
        _table(wording.table(adaptation)),
        _text(wording.terms(adaptation)),
    ]
    if adaptation.finished:
        samples = {
            str(msg(f"adaptation.column_{column}")): adaptation.prompt + (scores.continuation or "")
            for column, scores in (("before", adaptation.before), ("after", adaptation.after))
        }
        parts += [f"## {msg('adaptation.samples')}", _table([samples])]
    return "\n\n".join([*parts, _text(msg("adaptation.card_licence"))]) + "\n"
