"""The figures and sentences of a study of the Korean share."""

from plotly.graph_objects import Figure

from mmkit.figure_style import BLUE, COLOURS, GREY, styled
from mmkit.i18n import Language, Message, msg
from mmkit.size.drawing import add_line, over_size
from mmkit.size.korean_share import ShareStudy

_OTHER_COLOUR = COLOURS[1]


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
