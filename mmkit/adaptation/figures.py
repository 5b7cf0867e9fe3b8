"""The curve of an adaptation: held-out bits per byte falling toward the original's line."""

from plotly.graph_objects import Figure, Scatter

from mmkit.adaptation.outcome import Adaptation
from mmkit.figure_style import BLUE, ORANGE, styled
from mmkit.i18n import Language, msg


def curve(adaptation: Adaptation, language: Language) -> Figure:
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
