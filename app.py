"""The page table. Run it with `streamlit run app.py` or `mm app`."""

import streamlit as st

from mmkit.ui import assets, live, session, shell, url
from mmkit.ui.corpus.choice import follow_choice
from mmkit.ui.room import server
from mmkit.ui.text import md

# In the order of the story. Each page is pages/NAME.py at the URL /NAME, except that Split is at /.
PAGES = {
    "start": {"lesson": "school"},
    "lab": {"split": "content_cut", "train": "model_training", "size": "show_chart", "export": "download"},
    "closer": {"languages": "translate", "vocabulary": "grid_on", "bpe": "merge"},
    "own": {"corpus": "library_books", "compare": "compare_arrows", "decide": "balance", "adapt": "tune"},
}


def main() -> None:
    shell.prepare()
    groups = {
        md(f"shell.group_{group}"): [
            st.Page(
                f"pages/{name}.py",
                title=md(f"shell.page_{name}"),
                icon=f":material/{icon}:",
                default=name == url.HOME_PAGE,
            )
            for name, icon in pages.items()
            if name != "adapt" or session.workspace().rights.adapts_models
        ]
        for group, pages in PAGES.items()
    }
    shell.run(st.navigation(groups, expanded=True), follow_choice)


app = st.App(
    main,
    lifespan=server.lifespan,
    routes=[*live.ROUTES, *assets.ROUTES],
    middleware=server.MIDDLEWARE,
    on_script_error=shell.explain,
)
