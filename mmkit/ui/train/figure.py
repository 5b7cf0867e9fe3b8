"""What each token added to an old vocabulary buys."""

from collections.abc import Mapping

from plotly.graph_objects import Figure

from mmkit.figure_style import styled
from mmkit.i18n import Language, msg


def extension_figure(
    chars_per_token_by_added: Mapping[int, float], language: Language, colour: str
) -> Figure:
    figure = Figure().add_scatter(
        x=list(chars_per_token_by_added),
        y=list(chars_per_token_by_added.values()),
        mode="lines",
        line={"color": colour, "width": 3},
        hovertemplate="+%{x:,}: %{y:.3f}<extra></extra>",
    )
    x_title, y_title = msg("train.added").render(language), msg("train.held_out_rate").render(language)
    return styled(figure, x_title=x_title, y_title=y_title, height=280).update_yaxes(rangemode="tozero")
