"""A button whose one click runs a job and downloads its zip.

The zip goes to the browser once, and only if the page still shows the inputs that it was made from. There is no
visible download button, because a click on it could fetch an old zip just after an option was changed.
"""

import secrets
from dataclasses import dataclass
from typing import Any

import streamlit as st

from mmkit.corpus.corpus import Corpus
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.lab.tasks import Product, write_to_workspace
from mmkit.store.archive import is_unchanged, unchanged_zip_bytes
from mmkit.ui import assets, jobs, session
from mmkit.ui.text import md, notice

_clicker = assets.component("export_delivery", __file__, "delivery.js")


_ZIP_NAMES: dict[Product, str] = {"export": "artifacts.zip", "handout": "handout.zip"}


@dataclass
class _Delivery:
    """How far this browser tab has come with the export or the handout."""

    clicked_on: Corpus | None = None  # the corpus that the page named when the button was clicked
    is_awaited: bool = False  # from the click until the job has ended
    content: bytes | None = None  # the zip, until the browser has taken it
    token: str = ""  # names this zip's hidden button; empty until a zip has been made


def _delivery(product: Product) -> _Delivery:
    return st.session_state.setdefault(f"{product}/delivery", _Delivery())


def button(product: Product, **more: Any) -> None:
    # The click is noted in a callback, so that it is not lost when another rerun interrupts this one.
    clicked = (_delivery(product), "clicked_on", session.corpus())
    st.button(md(f"export.button_{product}"), key=product, on_click=setattr, args=clicked, **more)


def follow(product: Product, *, data: bool, is_allowed: bool = True) -> Findings:
    """Start the job if the button was clicked, draw its progress, and deliver its zip. Returns its findings."""
    delivery, corpus, workspace = _delivery(product), session.corpus(), session.workspace()
    if not is_allowed:
        del st.session_state[f"{product}/delivery"]  # with a click or a zip that was on its way
        return ()
    # An export also holds the tokenizer that was trained last, and the stored results.
    extras = session.tokenizer(session.ours()), sorted(workspace.results.glob("*.json"))
    job = jobs.Action(
        product,
        write_to_workspace,
        depends_on=extras if product == "export" else None,
        product=product,
        corpus=corpus,
        borrowed=session.borrowed(),
        data=data,
        workspace=workspace,
    )
    if clicked_on := delivery.clicked_on:
        delivery.clicked_on, delivery.is_awaited, delivery.token = None, False, ""
        if (data or product == "handout") and clicked_on != corpus:
            notice(msg("export.other_corpus", name=corpus.name), "warning")
        elif product == "handout" and not data:
            notice(msg("export.handout_needs_data"), "warning")
        else:
            if not (job.kept and is_unchanged(job.kept.folder, job.kept.checksums)):
                job.start()
            delivery.is_awaited = True
    is_running = job.running
    delivery.is_awaited |= is_running  # a page that was reloaded meanwhile still gets the zip
    written = job.result() if delivery.is_awaited or delivery.token else None
    if written is None:
        if delivery.is_awaited and not is_running and job.is_outdated:
            notice(msg("export.changed_meanwhile"), "warning")
            delivery.is_awaited = False
        delivery.content, delivery.token = None, ""
        return ()
    if delivery.is_awaited:
        delivery.is_awaited = False
        delivery.content = unchanged_zip_bytes(written.folder, written.checksums)
        delivery.token = secrets.token_hex(8)
    _hand_over(product, delivery)
    key = "export.done" if workspace.rights.server_paths else "export.done_guest"
    notice(msg(key, name=_ZIP_NAMES[product], count=len(written.files), folder=written.folder), "success")
    return written.findings


def _hand_over(product: Product, delivery: _Delivery) -> None:
    """Streamlit starts a download only from its own button, so a script clicks a hidden one."""
    if delivery.content is None:
        return
    token = delivery.token

    def taken() -> None:
        if delivery.token == token:
            delivery.content = None

    key = f"unseen-zip-{token}"
    st.download_button(
        "zip", delivery.content, _ZIP_NAMES[product], "application/zip", key=key, on_click=taken
    )
    _clicker(key=f"unseen-click-{token}", data=key)
