"""The presenter's controls of a shared room: the join URL as a QR code, and what guests may use."""

from collections.abc import Callable
from urllib.parse import urlsplit

import segno
import streamlit as st

from mmkit.i18n import msg
from mmkit.store.workspace import guests_may_export, let_guests_export
from mmkit.tokenizer import saved
from mmkit.tokenizer.hub import fetched_hub_ids
from mmkit.ui import session
from mmkit.ui.room import server, visitors
from mmkit.ui.text import escape, md, notice, safe, t


def room_buttons() -> None:
    if session.workspace().rights.shares and server.has_guests():
        if st.button(md("room.join"), icon=":material/qr_code_2:", width="stretch"):
            st.dialog(md("room.join_title"), width="medium")(_join_code)()
        with st.popover(md("room.sharing"), icon=":material/share:", width="stretch", key="sharing"):
            _sharing_switches()
        _export_switch()


def join_url(typed: str) -> str:
    """A URL without its password, query and fragment, where the presenter's secret could stand."""
    parts = urlsplit(typed.strip() if "//" in typed else f"http://{typed.strip()}")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".replace(visitors.SECRET, "")


def _join_code() -> None:
    # Behind a proxy, only the URL that the presenter's browser used is known to work from outside.
    here = (st.context.url or "").rpartition("/")[0] + "/"
    offered = [url for url in (here, *server.network_urls()) if not _is_local(url)] or server.network_urls()
    code = st.container()
    typed = st.selectbox(md("room.url"), dict.fromkeys(offered), accept_new_options=True)
    try:
        url = join_url(typed or "")
        picture = segno.make_qr(url).svg_data_uri(border=4, light="white", omitsize=True)
    except ValueError:  # it is no URL, or too long for a QR code
        notice(msg("room.bad_url"), "error")
        return
    code.html(
        f'<figure class="mm-join"><img src="{safe(picture)}" alt="{safe(t("room.join_title"))}">'
        f"<figcaption>{safe(url)}</figcaption></figure>"
    )
    if _is_local(url):
        notice(msg("room.only_here"), "warning")


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname
    return host is None or visitors.is_loopback(host)


def _sharing_switches() -> None:
    workspace = session.workspace()
    st.caption(md("room.sharing_about"))
    switches: list[tuple[str, bool, Callable[..., None]]] = [
        (one.name, one.shared, saved.set_shared) for one in saved.saved_tokenizers(workspace).values()
    ]
    switches += [
        (hub_id, saved.is_hub_id_shared(hub_id, workspace), saved.set_hub_id_shared)
        for hub_id in fetched_hub_ids()
    ]
    for name, shared, change in switches:
        key = session.showing(f"room-{change.__name__}-{name}", shared)
        st.toggle(escape(name), shared, key=key, on_change=change, args=(name, not shared, workspace))


def _export_switch() -> None:
    allowed = guests_may_export(workspace := session.workspace())
    st.toggle(
        md("export.guests_may"),
        allowed,
        key=session.showing("room-export", allowed),
        help=md("export.guests_may_help"),
        on_change=let_guests_export,
        args=(not allowed, workspace),
    )
