"""The Adapt page, whose two modes add tokens to a pretrained model and remove tokens from one."""

from mmkit.ui import assets, controls, url
from mmkit.ui.adaptation.adapting import adapt_mode
from mmkit.ui.adaptation.trimming import trim_mode
from mmkit.ui.text import md, t


def adapt_page() -> None:
    assets.style(__file__, "adaptation.css")
    labels = {mode: t(f"trimming.mode_{mode}") for mode in ("add", "trim")}
    mode = controls.segmented(
        md("trimming.mode"),
        "mode",
        labels,
        format_func=labels.get,
        label_visibility="collapsed",
        on_change=lambda: url.put("name", "", ""),  # A result's folder belongs to one mode.
    )
    (trim_mode if mode == "trim" else adapt_mode)()
