"""A page's state is its URL: the named values that decide what the page shows.

Each page's values are kept here for the whole session, so they outlive a visit to another page.
static/url.js writes them into the address bar, and reports back when the visitor arrives at another
URL: by Back, Forward or a pasted link. Widgets that are tied to a value are in controls.py.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import ParamSpec, TypeVar
from urllib.parse import urlencode

import streamlit as st

from mmkit.tokenizer.spans import well_formed
from mmkit.ui import assets, live

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")
Values = dict[str, list[str]]

ON_EVERY_PAGE = ("lang", "present")
HOME_PAGE = "split"  # its URL is "/"
_MAX_QUERY_BYTES = 4000  # proxies refuse long request lines, so longer values go after the "#"
_LINK_KEY = "unseen-url"
_link = assets.component("url", __file__, "static/url_link.js")


@dataclass
class _Page:
    values: Values = field(default_factory=dict)
    arrivals: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    spelt_out: Values = field(default_factory=dict)  # what the address bar says in place of `values`
    not_drawn: set[str] = field(default_factory=set)  # names in `spelt_out` that this run has yet to confirm


@dataclass
class _State:
    path: str | None = None  # of the page that is showing
    pages: dict[str, _Page] = field(default_factory=dict)
    everywhere: Values = field(default_factory=dict)
    session: str = field(default_factory=secrets.token_hex)
    report: object = None  # the id of the last arrival that the browser reported
    version: int = 0  # goes up with each change, so that the browser can tell the newest of several copies


def _state() -> _State:
    if "url" not in st.session_state:
        st.session_state["url"] = _State(everywhere=_only(_query(), ON_EVERY_PAGE))
    return st.session_state["url"]


def _page(path: str | None = None) -> _Page:
    return _state().pages.setdefault((_state().path or "") if path is None else path, _Page())


def _holder(name: str) -> Values:
    return _state().everywhere if name in ON_EVERY_PAGE else _page().values


def get_all(name: str) -> list[str] | None:
    """Every value of a name that may be repeated, or None if the URL leaves it out."""
    return _holder(name).get(name)


def get(name: str, default: Value, parse: Callable[[str], Value] = str) -> Value:  # type: ignore[assignment]
    """One value. If `parse` raises ValueError or LookupError, the page gets `default` and shows a notice."""
    if not (texts := get_all(name)):
        return default
    try:
        return parse(texts[-1])
    except (ValueError, LookupError):
        refuse(name, texts[-1])
        return default


def put(name: str, value: object, default: object = None) -> None:
    """Change a value, or a list of them. None and `default` are left out of the URL."""
    if value is None or value == default:
        _holder(name).pop(name, None)
    else:
        _holder(name)[name] = _texts(value)
    _page().refused.pop(name, None)
    _state().version += 1


def spell_out(name: str, texts: Sequence[str]) -> None:
    """Have the address bar say what is on screen, without making that the visitor's choice.

    This is for a default that differs between workspaces. Call it on every run that shows the value.
    """
    _page().spelt_out[name] = list(texts)
    _page().not_drawn.discard(name)
    _state().version += 1


def parse_switch(text: str) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[text.lower()]


def refuse(name: str, text: str, instead: object = None) -> None:
    """Drop a value that the page cannot use. A notice at the top of the page says so."""
    put(name, instead)
    _page().refused[name] = text


def refusals() -> Iterator[tuple[str, str]]:
    yield from _page().refused.items()


def arrivals() -> int:
    """How often a link, Back or Forward has replaced this page's values. A text box or slider resets when it rises."""
    return _page().arrivals


def key(name: str) -> str:
    """A session key for this name on this page."""
    return name if name in ON_EVERY_PAGE else f"{_state().path or HOME_PAGE}-{name}"


def link(page: str, **values: object) -> str:
    """The relative URL of a page with these values, for an `href`."""
    query = urlencode({name: _texts(value) for name, value in values.items()}, doseq=True)
    everywhere = urlencode(_state().everywhere, doseq=True)
    if len(query) > _MAX_QUERY_BYTES:
        return f"./{_path(page)}?{everywhere}#{query}"
    return f"./{_path(page)}?{'&'.join(filter(None, (query, everywhere)))}"


def go(page: str, **values: object) -> None:
    """Switch to a page with these values, without loading the app again."""
    _arrive(_path(page), {name: _texts(value) for name, value in values.items()})
    st.switch_page(f"pages/{page}.py")


def fragment(draw: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """`st.fragment` for a fragment that changes values: it also brings the address bar up to date."""

    @wraps(draw)
    def drawing(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        live.rerun_if_outdated()
        draw(*args, **kwargs)
        _link(key=f"{_LINK_KEY}-{draw.__name__}", data=_for_browser())

    return st.fragment(drawing)


def enter(path: str) -> None:
    """Start a run of this page. Streamlit's copy of the query goes stale, so only a page switch reads it."""
    state = _state()
    if path != state.path and (query := _query()):
        _arrive(path, query)
    state.path, state.version = path, state.version + 1
    _page().not_drawn = set(_page().spelt_out)


def show_early() -> None:
    """Send the values to the address bar before the page is drawn, so that a reload meanwhile keeps them."""
    _link(key=f"{_LINK_KEY}-early", data=_for_browser())


def show() -> None:
    """End a run: send the values to the address bar, and listen for the next arrival."""
    for name in _page().not_drawn:
        del _page().spelt_out[name]
    _state().version += 1
    _link(key=_LINK_KEY, data={**_for_browser(), "listens": True}, on_arrived_change=_take_report)


def _for_browser() -> dict[str, object]:
    state = _state()
    return {
        "path": state.path,
        "values": _page().values,
        "speltOut": _page().spelt_out,
        "everywhere": state.everywhere,
        "arrivals": arrivals(),
        "session": state.session,
        "report": state.report,
        "version": state.version,
        "maxQueryBytes": _MAX_QUERY_BYTES,
    }


def _take_report() -> None:
    match st.session_state[_LINK_KEY].get("arrived"):
        case {"id": report, "session": session, "path": str(path), "pairs": list(pairs)} if (
            session == _state().session and path in _state().pages
        ):
            values: Values = {}
            for name, text in pairs:
                values.setdefault(well_formed(str(name)), []).append(well_formed(str(text)))
            _arrive(path, values)
            _state().report = report


def _arrive(path: str, values: Values) -> None:
    own = [name for name in values if name not in (*ON_EVERY_PAGE, "presenter")]
    _state().pages[path] = _Page(_only(values, own), _page(path).arrivals + 1)
    _state().everywhere |= _only(values, ON_EVERY_PAGE)


def _query() -> Values:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _only(values: Mapping[str, list[str]], names: Sequence[str]) -> Values:
    return {name: values[name] for name in names if name in values}


def _path(page: str) -> str:
    return "" if page == HOME_PAGE else page


def _texts(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)] or [""]
    return [str(value).lower() if isinstance(value, bool) else str(value)]
