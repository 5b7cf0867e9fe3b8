"""Tokenizers side by side on the corpus in use, with what keeps each compression figure honest."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.metrics import Measurement
from mmkit.measure.wording import FORMATS, about, cautions, label, ranking, winner, written
from mmkit.ui import session
from mmkit.ui.comparison.tasks import measured
from mmkit.ui.jobs import computed
from mmkit.ui.text import lead, md, notice, safe

_STYLE = Path(__file__).with_suffix(".css")


def comparison_table(refs: Sequence[str]) -> dict[str, Measurement]:
    """Measure in the background and draw. Returns the measurements that are ready, by name."""
    results = {}
    for name in dict.fromkeys(session.tokenizer(ref).name for ref in refs):
        result = computed(measured, ref=name, corpus=session.corpus(), workspace=session.workspace())
        if result is None:  # one at a time: one place in the queue, and one message for a bad corpus
            break
        results[name] = result
    if results:
        draw_comparison(results)
    return results


def draw_comparison(results: Mapping[str, Measurement]) -> None:
    first = next(iter(results.values()))
    if len(results) > 1:
        lead(ranking(results))
    st.html(_STYLE)
    _draw({"": results})
    st.caption(
        md("measure.measured_on", corpus=session.corpus().name, records=first.records, chars=first.chars)
    )
    for name, result in results.items():
        for caution in cautions(name, result):
            notice(caution, "warning")
    if len(first.by_source) > 1:
        with st.expander(md("measure.by_source")):
            _draw(
                {source: {n: m.by_source[source] for n, m in results.items()} for source in first.by_source}
            )


def _draw(groups: Mapping[str, Mapping[str, Measurement]]) -> None:
    longest_bar = max(result.chars_per_token for group in groups.values() for result in group.values())
    head = "".join(
        f'<th scope="col" class="mm-figure"><span tabindex="0" data-tip="{safe(about(name))}">'
        f"{safe(label(name))}</span></th>"
        for name in FORMATS
    )
    body = ""
    for source, group in groups.items():
        best = winner(group) if len(group) > 1 else None
        title = (
            f'<tr><th scope="rowgroup" colspan="{len(FORMATS) + 1}">{safe(source)}</th></tr>'
            if source
            else ""
        )
        rows = (_row(name, result, best, group, longest_bar) for name, result in group.items())
        body += f"<tbody>{title}{''.join(rows)}</tbody>"
    st.html(
        f'<div class="mm-table mm-comparison"><table><thead><tr><th scope="col">{safe(msg("measure.tokenizer"))}'
        f"</th>{head}</tr></thead>{body}</table></div>"
    )


def _row(
    name: str, result: Measurement, best: str | None, group: Mapping[str, Measurement], scale: float
) -> str:
    marks = {
        "lossy": not result.lossless,
        "training": bool(result.training_share),
        "best": best is not None
        and winner({name: result}) is not None
        and result.tokens == group[best].tokens,
    }
    badges = "".join(
        f'<em data-mark="{mark}">{safe(msg(f"measure.mark_{mark}"))}</em>' for mark, on in marks.items() if on
    )
    faults = {"unknown_rate": bool(result.unknown_rate), "round_trip_rate": not result.lossless}
    cells = "".join(
        f'<td class="mm-figure{" mm-fault" * faults.get(measure, False)}" data-measure="{measure}">'
        f"{safe(written(result, measure))}</td>"
        for measure in FORMATS
    )
    style = f"--colour:{session.palette()(name)};--bar:{result.chars_per_token / scale:.1%}"
    size = safe(msg("measure.vocab_size", size=session.tokenizer(name).vocab_size))
    return (
        f'<tr data-tokenizer="{safe(name)}" style="{style}"><th scope="row"><b>{safe(name)}</b>'
        f"<small>{size}</small>{badges}</th>{cells}</tr>"
    )
