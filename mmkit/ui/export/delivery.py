"""A button whose one click runs a job and downloads its zip.

No second button offers the zip, because a click on it could arrive before the page has learnt of a changed
option. The zip is handed to the browser once, and only if the page still shows what was asked for.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.lab.tasks import ExportRequest, FinishedExport, export_to_workspace, handout_to_workspace
from mmkit.store.archive import unchanged_zip_bytes
from mmkit.ui import assets, jobs, session
from mmkit.ui.text import md, notice

_clicker = assets.component("export_delivery", __file__, "delivery.js")


@dataclass(frozen=True)
class Product:
    name: str
    file_name: str
    task: Callable[..., FinishedExport]


EXPORT = Product("export", "artifacts.zip", export_to_workspace)
HANDOUT = Product("handout", "handout.zip", handout_to_workspace)


@dataclass
class _Delivery:
    """How far this browser tab has come with a product."""

    clicked_on: Corpus | None = None  # the corpus that the page named when the button was clicked
    ordered: ExportRequest | None = None
    is_awaited: bool = False
    filled: FinishedExport | None = None
    content: bytes | None = None  # the zip, until the browser has taken it
    token: str = ""


def _delivery(product: Product) -> _Delivery:
    return st.session_state.setdefault(f"{product.name}/delivery", _Delivery())


def button(product: Product, **more: Any) -> None:
    # The click is noted in a callback, so that it is not lost when another rerun interrupts this one.
    clicked = (_delivery(product), "clicked_on", session.corpus())
    st.button(md(f"export.button_{product.name}"), key=product.name, on_click=setattr, args=clicked, **more)


def follow(product: Product, order: ExportRequest) -> list[Message]:
    """Start the job if the button was clicked, draw its progress, and deliver its zip. Returns its warnings."""
    delivery = _delivery(product)
    if delivery.clicked_on:
        _start(product, order)
    delivery.is_awaited |= jobs.running(product.name)  # a page that was reloaded meanwhile still gets the zip
    if delivery.is_awaited and (filled := jobs.panel(product.name)):
        if filled.order == order:
            _pack(delivery, filled)
        else:
            notice(msg("export.changed_meanwhile"), "warning")
    if not delivery.filled or delivery.filled.order != order:
        delivery.filled = delivery.content = None
        return []
    _hand_over(product, delivery)
    written = delivery.filled.written
    key = "export.done" if session.workspace().rights.server_paths else "export.done_guest"
    notice(msg(key, name=product.file_name, count=len(written.files), folder=written.folder), "success")
    return written.warnings


def _start(product: Product, order: ExportRequest) -> None:
    delivery = _delivery(product)
    clicked_on, delivery.clicked_on = delivery.clicked_on, None
    delivery.filled, delivery.is_awaited = None, False
    if order.data and clicked_on != order.corpus:
        notice(msg("export.other_corpus", name=order.corpus.name), "warning")
        return
    delivery.is_awaited = True
    if not (jobs.running(product.name) and delivery.ordered == order):  # a double click asks only once
        delivery.ordered = order
        jobs.dismiss(product.name)
        jobs.start(product.name, product.task, order=order, workspace=session.workspace())


def _pack(delivery: _Delivery, filled: FinishedExport) -> None:
    delivery.is_awaited = False
    delivery.content = unchanged_zip_bytes(filled.written.folder, filled.written.checksums)
    delivery.filled, delivery.token = filled, secrets.token_hex(8)


def _hand_over(product: Product, delivery: _Delivery) -> None:
    """Streamlit starts a download only from its own button, so a script clicks a hidden one."""
    if delivery.content is None:
        return
    token = delivery.token

    def taken() -> None:
        if delivery.token == token:
            delivery.content = None

    key = f"unseen-zip-{token}"
    st.download_button("zip", delivery.content, product.file_name, "application/zip", key=key, on_click=taken)
    _clicker(key=f"unseen-click-{token}", data=key)
