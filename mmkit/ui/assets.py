"""Reads the JavaScript and CSS files that lie beside a module, and serves the scripts that all pages share."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mmkit.ui import markup

_SHARED_SCRIPTS = ("url.js", "keys.js")


@cache
def read(beside: str, *names: str) -> str:
    """The files `names` in the folder of the module whose `__file__` is `beside`, one after another."""
    return markup.resolved("".join((Path(beside).parent / name).read_text("utf-8") for name in names))


def component(name: str, beside: str, *files: str) -> Callable[..., Any]:
    """A Streamlit component made of .js, .css and .html files.

    It has no shadow root, so the page's styles reach it and an IME meets an ordinary text area.
    """
    js, css, html = (
        read(beside, *(file for file in files if file.endswith(kind))) or None
        for kind in (".js", ".css", ".html")
    )
    return st.components.v2.component(name, js=js, css=css, html=html, isolate_styles=False)


def style(beside: str, *names: str) -> None:
    """Add style sheets to the page. They take no room in its layout."""
    st.html(f"<style>{read(beside, *names)}</style>")


def _shared_script(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _SHARED_SCRIPTS:
        return Response(status_code=404)
    headers = {"cache-control": "no-cache"}
    return Response(read(__file__, f"static/{name}"), media_type="text/javascript", headers=headers)


# A component imports one with `await import(new URL("_shared/url.js", location.href))`.
ROUTES = [Route("/{base_path:path}_shared/{name}", _shared_script)]
