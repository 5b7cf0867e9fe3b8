"""Streamlit's widgets, each tied to one value of the page's URL.

Each takes a label, the value's name in the URL, and its default. The URL holds an option's `str`, never
its label. Other keyword arguments go to Streamlit, and `on_change` is called once the URL has the new value.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from mmkit.errors import InputError
from mmkit.ui import session, url

Value = TypeVar("Value")
Number = TypeVar("Number", int, float)

_LARGEST_NUMBER = 2**53 - 1  # the largest whole number that a browser holds exactly
_CHANGES = "controls/changes"


@dataclass
class _Change:
    """A widget's callback, which remembers the value that it last saw through to the end."""

    key: str
    handled: object
    on_change: Callable[[], None]

    def __call__(self) -> None:
        value = st.session_state.get(self.key, self.handled)
        self.on_change()
        self.handled = value


def finish_changes() -> None:
    """Start a run by handling the changes that the last run did not get to.

    A second change stops the run of the first, even inside its callback, and Streamlit never calls that one again.
    """
    changes = st.session_state.get(_CHANGES, {})
    for key, change in list(changes.items()):
        if key not in st.session_state:
            changes.pop(key, None)
        elif st.session_state[key] != change.handled:
            change()


def tied(
    widget: Callable[..., Any], name: str, value: object, default: object, /, *args: object, **more: Any
) -> Any:
    """Draw any widget showing `value`, and put the user's changes in the URL under `name`."""
    # Labels are translated, so each language has a widget of its own.
    key = session.showing(f"{url.key(name)}-{session.language()}", value)
    then = more.pop("on_change", None)

    def changed() -> None:
        if key in st.session_state:
            url.put(name, st.session_state[key], default)
        if then:
            then()

    return starting_at(widget, value, *args, key=key, on_change=changed, **more)


def starting_at(widget: Callable[..., Any], value: object, /, *args: object, **more: Any) -> Any:
    """Draw a widget whose key is from `session.showing`, with `value` as its own default too.

    Streamlit sends the value from `session_state` only in the run that first draws the widget. If a rerun cuts that
    run short, the browser falls back on the widget's default, and reports that as the user's choice.
    """
    if callable(on_change := more.get("on_change")):
        change = _Change(more["key"], value, partial(on_change, *more.pop("args", ())))
        more["on_change"] = st.session_state.setdefault(_CHANGES, {})[change.key] = change
    call = inspect.signature(widget).bind(*args, **more)
    takes = call.signature.parameters
    if "index" in takes:
        call.arguments["index"] = list(call.arguments["options"]).index(value)
    else:
        call.arguments.update({name: value for name in ("default", "value") if name in takes})
    return widget(*call.args, **call.kwargs)


def chosen(name: str, options: Iterable[Value], default: Value) -> Value:
    """The option that the URL names, without a widget."""
    return url.get(name, default, {str(option): option for option in options}.__getitem__)


def _one_of(
    widget: Callable[..., Any], label: str, name: str, options: Iterable[Any], default: Any, **more: Any
) -> Any:
    options = list(options)
    default = options[0] if default is None else default
    return tied(widget, name, chosen(name, options, default), default, label, options, **more)


def selectbox(
    label: str, name: str, options: Iterable[Value], default: Value | None = None, **more: Any
) -> Value:
    """Without a default, the first option is the default. The same holds for `segmented` and `radio`."""
    return _one_of(st.selectbox, label, name, options, default, **more)


def segmented(
    label: str, name: str, options: Iterable[Value], default: Value | None = None, **more: Any
) -> Value:
    return _one_of(st.segmented_control, label, name, options, default, required=True, **more)


def radio(
    label: str, name: str, options: Iterable[Value], default: Value | None = None, **more: Any
) -> Value:
    return _one_of(st.radio, label, name, options, default, **more)


def multiselect(
    label: str,
    name: str,
    options: Iterable[Value],
    default: Sequence[Value] = (),
    *,
    widget: Callable[..., Any] = st.multiselect,
    **more: Any,
) -> list[Value]:
    """For pills, pass `widget=st.pills, selection_mode="multi"`."""
    by_text, value = {str(option): option for option in options}, list(default)
    if (asked := url.get_all(name)) is not None:
        asked = [text for text in dict.fromkeys(asked) if text]
        usable = [text for text in asked if text in by_text][: more.get("max_selections")]
        if usable or not asked:
            value = [by_text[text] for text in usable]
        if usable != asked:
            url.refuse(name, ", ".join(text for text in asked if text not in usable), instead=value)
    return tied(widget, name, value, list(default), label, list(by_text.values()), **more)


def toggle(
    label: str, name: str, default: bool = False, *, widget: Callable[..., Any] = st.toggle, **more: Any
) -> bool:
    """For a tick box, pass `widget=st.checkbox`."""
    return tied(widget, name, url.get(name, default, url.parse_switch), default, label, **more)


def number(
    label: str,
    name: str,
    default: Number,
    smallest: Number | None = None,
    largest: Number | None = None,
    *,
    widget: Callable[..., Any] = st.number_input,
    **more: Any,
) -> Number:
    """A whole number if the default is one. For a slider, pass `widget=st.slider`."""

    def parse(text: str) -> Number:
        value = type(default)(text)
        low = -_LARGEST_NUMBER if smallest is None else smallest
        if not low <= value <= (_LARGEST_NUMBER if largest is None else largest):
            raise ValueError(text)
        return value

    more.setdefault("step", 1 if isinstance(default, int) else 0.01)
    return tied(widget, name, url.get(name, default, parse), default, label, smallest, largest, **more)


def text(
    label: str, name: str, default: str = "", *, widget: Callable[..., Any] = st.text_input, **more: Any
) -> str:
    """For several lines, pass `widget=st.text_area`. Too long a text stays in its box, and stops the page."""
    typed = tied(widget, name, url.get(name, default), default, label, **more)
    if len(typed) > (limit := more.get("max_chars") or session.workspace().rights.typed_chars):
        raise InputError("shell.too_long", limit=limit)
    return typed


def tabs(name: str, labels: Mapping[str, str]) -> Sequence[Any]:
    """Tabs from {value: label}, the first of them the default. Each tab's `.open` tells whether it shows."""
    first, value_of = next(iter(labels)), {label: value for value, label in labels.items()}
    label = labels[chosen(name, labels, first)]
    key = session.showing(f"{url.key(name)}-{session.language()}", label)

    def changed() -> None:
        url.put(name, value_of[st.session_state[key]], first)

    return starting_at(st.tabs, label, list(value_of), key=key, on_change=changed)
