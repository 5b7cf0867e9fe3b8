"""The JavaScript and CSS files that lie beside a module, and every selector that depends on Streamlit's own markup.

That markup may change with any release. So a file writes `:streamlit(sidebar)` for a row of SELECTORS, and
`:area(KEY)` for what was drawn with `key="KEY"`. A browser test fails when a row stops matching.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

# No quotation marks, so that a selector can also stand inside a JavaScript string.
SELECTORS = {
    "app": "[data-testid=stApp]",
    "connected": "[data-test-connection-state=CONNECTED]",
    "main": "[data-testid=stMain]",
    "page": "[data-testid=stMainBlockContainer]",
    "block": "[data-testid=stVerticalBlock]",
    "wrapper": "[data-testid=stLayoutWrapper]",
    "element": "[data-testid=stElementContainer]",
    "top-bar": "[data-testid=stHeader]",
    "sidebar": "[data-testid=stSidebar]",
    "sidebar-content": "[data-testid=stSidebarContent]",
    "sidebar-header": "[data-testid=stSidebarHeader]",
    "close-sidebar": "[data-testid=stSidebarCollapseButton] [aria-expanded=true]",
    "page-link": "[data-testid=stSidebarNavLink]",
    "label": "[data-testid=stWidgetLabel]",
    "stale": "[data-stale=true]",
    "running": "[data-testid=stStatusWidget]",
    "input-hint": "[data-testid=InputInstructions]",
    "dropzone": "[data-testid=stFileUploaderDropzone]",
    "dropzone-hint": "[data-testid=stFileUploaderDropzoneInstructions]",
    "unseen": "[class*=st-key-unseen-]",  # a component whose key starts with "unseen-" takes no room
}
_SHARED_SCRIPTS = {
    "page.js": "static/page.js",
    "saving.js": "../views/saving.js",
    "url.js": "static/url.js",
    "keys.js": "../views/keys.js",
}


def area(key: str) -> str:
    """The selector of the container or widget that was given this key."""
    return f".st-key-{key}"


def _resolved(code: str) -> str:
    code = re.sub(r":streamlit\(([\w-]+)\)", lambda found: SELECTORS[found[1]], code)
    return re.sub(r":area\(([^()]+)\)", lambda found: area(found[1]), code)


@cache
def read(beside: str, *names: str) -> str:
    """The files `names` in the folder of the module whose `__file__` is `beside`, one after another."""
    return _resolved("".join((Path(beside).parent / name).read_text("utf-8") for name in names))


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


@cache
def chart_library() -> str | None:
    """The relative URL of the script that Streamlit loads for its first Plotly chart."""
    scripts = Path(st.__file__).with_name("static").glob("static/js/PlotlyChart.*.js")
    return next((f"static/js/{script.name}" for script in scripts), None)


def _shared_script(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _SHARED_SCRIPTS:
        return Response(status_code=404)
    headers = {"cache-control": "no-cache"}
    return Response(read(__file__, _SHARED_SCRIPTS[name]), media_type="text/javascript", headers=headers)


# A component imports one with `await import(new URL("_shared/url.js", location.href))`.
ROUTES = [Route("/{base_path:path}_shared/{name}", _shared_script)]
