"""The page table. Run it with `streamlit run app.py` or `mm app`."""

import streamlit as st

from mmkit.ui import assets, live, session, shell
from mmkit.ui.room import server
from mmkit.ui.text import md

# Each page is pages/NAME.py at the URL /NAME; the first is at /.
PAGES = {
    "lab": {
        "split": "content_cut",
        "train": "model_training",
        "size": "show_chart",
        "export": "download",
        "corpus": "library_books",
    },
    "understand": {"bpe": "merge", "vocabulary": "grid_on", "languages": "translate"},
    "model": {"compare": "compare_arrows", "decide": "balance", "adapt": "tune"},
}


def main() -> None:
    shell.prepare()
    groups = {
        md(f"shell.group_{group}"): [
            st.Page(f"pages/{name}.py", title=md(f"shell.page_{name}"), icon=f":material/{icon}:")
            for name, icon in pages.items()
            if name != "adapt" or session.workspace().rights.adapts_models
        ]
        for group, pages in PAGES.items()
    }
    shell.run(st.navigation(groups, expanded=True))


app = st.App(
    main,
    lifespan=server.lifespan,
    routes=[*live.ROUTES, *assets.ROUTES],
    middleware=server.MIDDLEWARE,
    on_script_error=shell.explain,
)
