"""What a trim measured, as data, as a table and sentences, and as a figure. The folder keeps it as trimming.json."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mmkit.figure_style import GREY, ORANGE, styled
from mmkit.findings import Findings
from mmkit.i18n import Language, Message, msg
from mmkit.store.atomic import recover
from mmkit.store.json_files import read_json

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

RECORD = "trimming.json"
TextKind = Literal["own", "korean", "english"]
Agreement = Literal["cosine", "next_token"]
AGREEMENT_FORMATS = {"cosine": ".4f", "next_token": ".1%"}

_MAX_GROWTH = 0.02  # in tokens
_MIN_AGREEMENT = {"cosine": 0.99, "next_token": 0.95}
_SMALL_SAVING = 0.05
_SHARES = ("embedding_share", "cosine", "next_token")  # A relative change of these would only confuse.


@dataclass(frozen=True)
class ModelFigures:
    """One model's column of the table."""

    vocab_size: int
    parameters: int
    embedding_parameters: int  # with the output layer, unless the two are tied
    embedding_share: float
    file_bytes: int  # of the weights
    tokens: dict[TextKind, int]
    chars_per_second: float

    @property
    def megabytes(self) -> float:
        return self.file_bytes / 1e6


@dataclass(frozen=True)
class Trimming:
    model: str
    corpus: str
    choices: str  # a checksum of the model's name, the corpus and the size that was asked for
    requested_size: int | None
    before: ModelFigures
    after: ModelFigures
    agreement: dict[TextKind, float]
    agreement_kind: Agreement
    parallel_text: str  # where the Korean and the English come from
    device: str
    format_version: Literal[1] = 1
    findings: Findings = field(default=(), compare=False)  # They are not stored.

    @property
    def saving(self) -> float:
        return 1 - self.after.parameters / self.before.parameters

    def growth(self, kind: TextKind) -> float:
        return self.after.tokens[kind] / max(self.before.tokens[kind], 1) - 1

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "findings"}


def read_trimming(folder: Path) -> Trimming | None:
    recover(folder)
    return read_json(folder / RECORD, Trimming, versions=(1,)) if (folder / RECORD).is_file() else None


def summary(trimming: Trimming) -> Message:
    before, after = trimming.before.embedding_share, trimming.after.embedding_share
    return msg("trimming.summary", saving=trimming.saving, before=before, after=after)


def warnings(trimming: Trimming) -> list[Message]:
    found = []
    for kind, agreement in trimming.agreement.items():
        growth, measure = trimming.growth(kind), trimming.agreement_kind
        if growth > _MAX_GROWTH or agreement < _MIN_AGREEMENT[measure]:
            text, how = msg(f"trimming.text_{kind}"), msg(f"trimming.agreement_{measure}", value=agreement)
            found.append(msg("trimming.costs", text=text, growth=growth, agreement=how))
    if trimming.requested_size is None and trimming.saving < _SMALL_SAVING:
        found.append(msg("trimming.small_saving"))
    return found


def terms(trimming: Trimming) -> Message:
    return msg(
        "trimming.terms",
        model=trimming.model,
        corpus=trimming.corpus,
        parallel=trimming.parallel_text,
        agreement=msg(f"trimming.about_{trimming.agreement_kind}"),
        device=trimming.device.upper(),
    )


def table(trimming: Trimming, say: Callable[[Message], str] = str) -> list[dict[str, str]]:
    """The rows, each as {heading: cell}."""
    before, after, rows = trimming.before, trimming.after, []

    # An encoder has no output layer to shrink, so a change in its speed is noise.
    without_change = (*_SHARES, "speed") if trimming.agreement_kind == "cosine" else _SHARES

    def add(name: str, old: float, new: float, spec: str, text: TextKind = "own") -> None:
        change = f"{new / old - 1:+.1%}".replace("-", "−") if old and name not in without_change else ""
        label = say(msg(f"trimming.row_{name}", text=msg(f"trimming.text_{text}")))
        cells = {"measure": label, "before": format(old, spec), "after": format(new, spec), "change": change}
        rows.append({say(msg(f"trimming.column_{column}")): cell for column, cell in cells.items()})

    add("vocab_size", before.vocab_size, after.vocab_size, ",")
    add("parameters", before.parameters, after.parameters, ",")
    add("embedding_share", before.embedding_share, after.embedding_share, ".1%")
    add("megabytes", before.megabytes, after.megabytes, ",.1f")
    for kind in before.tokens:
        add("tokens", before.tokens[kind], after.tokens[kind], ",", kind)
    for kind, value in trimming.agreement.items():
        add(trimming.agreement_kind, 1, value, AGREEMENT_FORMATS[trimming.agreement_kind], kind)
    add("speed", before.chars_per_second, after.chars_per_second, ",.0f")
    return rows


def share_figure(trimming: Trimming, language: Language) -> "Figure":
    """A bar for each model, cut into its embedding and the rest."""
    from plotly.graph_objects import Bar, Figure

    def say(name: str) -> str:
        return msg(f"trimming.{name}").render(language)

    both, names = (trimming.before, trimming.after), [say("column_before"), say("column_after")]
    embedding = [each.embedding_parameters / 1e6 for each in both]
    rest = [each.parameters / 1e6 - size for each, size in zip(both, embedding, strict=True)]
    shares = [f"{each.embedding_share:.0%}" for each in both]
    bars = [
        Bar(y=names, x=rest, name=say("part_rest"), marker_color=GREY),
        Bar(y=names, x=embedding, name=say("part_embedding"), marker_color=ORANGE, text=shares),
    ]
    figure = Figure(bars).update_traces(orientation="h", textfont_size=18, insidetextanchor="middle")
    figure.update_layout(barmode="stack", legend_traceorder="normal").update_yaxes(autorange="reversed")
    return styled(figure.update_xaxes(hoverformat=",.1f"), x_title=say("axis_millions"), height=240)
