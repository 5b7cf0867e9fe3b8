"""Sentences for people, in English and Korean.

The key `store.disk_full` is the table `[disk_full]` of `locales/store.toml`, which holds an `en` and a `ko`
format string. Rendered messages are plain text, never Markdown or HTML.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "ko"]
LANGUAGES: tuple[Language, ...] = ("en", "ko")
LOCALES = Path(__file__).with_name("locales")


@dataclass(frozen=True)
class Message:
    """A sentence whose language is chosen by whoever shows it."""

    key: str
    params: Mapping[str, "Message | int | float | str"] = field(default_factory=dict)

    def render(self, language: Language = "en") -> str:
        area, name = self.key.split(".", 1)
        values = {k: v.render(language) if isinstance(v, Message) else v for k, v in self.params.items()}
        return catalogue(area)[name][language].format_map(values)

    def __str__(self) -> str:
        return self.render()


def msg(key: str, /, **params: object) -> Message:
    """A message; parameters other than numbers and messages are kept as their text."""
    return Message(key, {k: v if isinstance(v, Message | int | float) else str(v) for k, v in params.items()})


def words(text: Message | str, language: Language) -> str:
    return text if isinstance(text, str) else text.render(language)


@cache
def catalogue(area: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((LOCALES / f"{area}.toml").read_text(encoding="utf-8"))
