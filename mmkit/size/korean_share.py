"""What the share of Korean in the training text does to Korean and to other languages, with its figures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from plotly.graph_objects import Figure

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import by_language
from mmkit.errors import InputError
from mmkit.figure_style import BLUE, COLOURS, GREY, styled
from mmkit.i18n import Language, Message, msg
from mmkit.languages.parallel_text import ENGLISH, usual_text
from mmkit.measure.curve import tokens_by_size
from mmkit.progress import Progress, Step, silent
from mmkit.size.figures import add_line, over_size
from mmkit.store.workspace import Workspace
from mmkit.training.train import train

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_TRAINING_BYTES, _HELD_OUT_BYTES = 4_000_000, 400_000  # of each source, so that six trainings stay quick
_OTHER_COLOUR = COLOURS[1]


@dataclass(frozen=True)
class ShareStudy:
    """Held-out chars/token, by the index of the share in `shares` and then of the size in `sizes`."""

    shares: list[float]
    sizes: list[int]
    korean: list[list[float]]
    other: list[list[float]]
    korean_chars: int  # of training text
    other_chars: int
    lent_english: str | None  # the parallel text that stood in where the corpus has only Korean
    own_share: float | None  # the Korean share of the corpus as it is, if it has another language


def share_study(
    corpus: Corpus, sizes: list[int], workspace: Workspace, progress: Progress = silent
) -> ShareStudy:
    """Train the plain BPE once for each share, with the two languages weighted to that share."""
    training = by_language(corpus, "train", _TRAINING_BYTES, progress)
    held_out = by_language(corpus, "val", _HELD_OUT_BYTES, progress)
    if not training.korean or not held_out.korean:
        raise InputError("size.no_korean")
    lent = usual_text(download=False)
    english = lent.sentences[ENGLISH]
    cut = len(english) * 4 // 5  # not at random, which would put sentences of one article on both sides
    other_training, other_held_out = training.other or english[:cut], held_out.other or english[cut:]
    korean: list[list[float]] = []
    other: list[list[float]] = []
    with TemporaryDirectory() as folder:
        paths = (
            _written(Path(folder, "ko.jsonl"), training.korean),
            _written(Path(folder, "other.jsonl"), other_training),
        )
        for done, share in enumerate(SHARES):
            progress(Step(msg("size.trying_share", share=share), done, len(SHARES)))
            mix = tuple((path, part) for path, part in zip(paths, (share, 1 - share), strict=True) if part)
            tokenizer = train(max(sizes), Corpus("shares", field="text", mix=mix), workspace=workspace)
            for rates, texts in ((korean, held_out.korean), (other, other_held_out)):
                by_size = _chars(texts) / tokens_by_size(tokenizer, texts)
                rates.append([float(by_size[min(size, tokenizer.vocab_size)]) for size in sizes])
    return ShareStudy(
        list(SHARES),
        sizes,
        korean,
        other,
        _chars(training.korean),
        _chars(other_training),
        None if training.other and held_out.other else lent.name,
        1 - training.other_share if training.other else None,
    )


def _chars(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def _written(path: Path, texts: Sequence[str]) -> str:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    return str(path)


def _languages(study: ShareStudy, language: Language) -> list[tuple[str, list[list[float]], str]]:
    names = (msg("size.korean").render(language), _other_name(study).render(language))
    return list(zip(names, (study.korean, study.other), (BLUE, _OTHER_COLOUR), strict=True))


def _other_name(study: ShareStudy) -> Message:
    return msg("size.english" if study.lent_english else "size.other_languages")


def by_share_figure(study: ShareStudy, size: int, language: Language) -> Figure:
    """Each language's chars/token against the share, at one of the study's sizes."""
    figure, at = Figure(), study.sizes.index(size)
    for (name, rates, colour), symbol in zip(_languages(study, language), ("circle", "square"), strict=True):
        add_line(figure, study.shares, [row[at] for row in rates], name, colour)
        figure.data[-1].update(mode="lines+markers", marker={"symbol": symbol, "size": 10}, cliponaxis=False)
    if study.own_share is not None:
        label = msg("size.own_share", share=study.own_share).render(language)
        figure.add_vline(study.own_share, line={"color": GREY, "dash": "dot"}, name=label, showlegend=True)
    titles = [msg(key).render(language) for key in ("size.korean_share_axis", "size.chars_per_token")]
    styled(figure, x_title=titles[0], y_title=titles[1], height=340)
    figure.update_xaxes(tickvals=study.shares, tickformat=".0%", range=[0, 1.03], fixedrange=True)
    figure.update_yaxes(rangemode="tozero", hoverformat=".3f", fixedrange=True)
    return figure.update_layout(hovermode="x unified")


def by_size_figure(study: ShareStudy, share: float, language: Language) -> Figure:
    """Each language's chars/token against the size at one share. Dotted lines show training on Korean alone."""
    figure = Figure()
    for name, rates, colour in _languages(study, language):
        add_line(figure, study.sizes, rates[study.shares.index(share)], name, colour, width=4)
        alone = msg("size.korean_only", name=name).render(language)
        add_line(figure, study.sizes, rates[-1], alone, colour, dash="dot", width=2)
    over_size(figure, study.sizes[0], study.sizes[-1], msg("size.chars_per_token"), language)
    return figure.update_yaxes(range=[0, 1.1 * max(max(row) for row in (*study.korean, *study.other))])


def trade_sentence(study: ShareStudy, size: int, share: float = 0.7) -> Message:
    """What going from Korean alone to `share` does at this size."""
    at, row = study.sizes.index(size), study.shares.index(share)
    return msg(
        "size.share_trade",
        size=size,
        share=share,
        other=_other_name(study),
        korean_before=study.korean[-1][at],
        korean_after=study.korean[row][at],
        other_before=study.other[-1][at],
        other_after=study.other[row][at],
    )


def rows(study: ShareStudy) -> list[dict[str, float]]:
    return [
        {
            "korean_share": share,
            "vocab_size": size,
            "korean_chars_per_token": study.korean[row][column],
            "other_chars_per_token": study.other[row][column],
        }
        for row, share in enumerate(study.shares)
        for column, size in enumerate(study.sizes)
    ]


def method_sentence(study: ShareStudy) -> Message:
    learnt = msg("size.share_method", korean=study.korean_chars, other=study.other_chars)
    if study.lent_english is None:
        return learnt
    return msg("size.share_lent", learnt=learnt, source=english_source(study.lent_english))


def english_source(name: str) -> Message | str:
    return msg("size.english_built_in") if name == "built-in" else name
