"""Sentences for people, in English and Korean.

The key `store.disk_full` is the table `[disk_full]` of `locales/store.toml`, which holds an `en` and a `ko`
format string. Rendered messages are plain text, never Markdown or HTML.

A field such as `{count:record|records}` gives the first word when the count is 1, and the second otherwise.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Literal

Language = Literal["en", "ko"]
LANGUAGES: tuple[Language, ...] = ("en", "ko")
LOCALES = Path(__file__).with_name("locales")


class _PluralFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        singular, bar, plural = format_spec.partition("|")
        if bar:
            return singular if value == 1 else plural
        return format(value, format_spec)


@dataclass(frozen=True)
class Message:
    """A sentence whose language is chosen by whoever shows it."""

    key: str
    params: Mapping[str, "Message | int | float | str"] = field(default_factory=dict)

    def render(self, language: Language = "en") -> str:
        area, name = self.key.split(".", 1)
        values = {k: v.render(language) if isinstance(v, Message) else v for k, v in self.params.items()}
        return _PluralFormatter().vformat(catalogue(area)[name][language], (), values)

    def __str__(self) -> str:
        return self.render()


def msg(key: str, /, **params: object) -> Message:
    """A message; parameters other than numbers and messages are kept as their text."""
    return Message(key, {k: v if isinstance(v, Message | int | float) else str(v) for k, v in params.items()})


def words(text: Message | str, language: Language) -> str:
    return text if isinstance(text, str) else text.render(language)


def percent(share: float, decimals: int = 1) -> str:
    """Gives 0% or 100% only if the share is exactly that, so that one lost record in a million shows."""
    least = 10 ** -(decimals + 2)
    if share in (0, 1):
        return f"{share:.0%}"
    if share < least:
        return f"<{least:.{decimals}%}"
    if share > 1 - least:
        return f">{1 - least:.{decimals}%}"
    return f"{share:.{decimals}%}"


@cache
def catalogue(area: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((LOCALES / f"{area}.toml").read_text(encoding="utf-8"))
