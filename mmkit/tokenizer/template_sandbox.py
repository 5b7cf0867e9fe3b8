"""A program that renders chat templates in Jinja's sandbox, with the settings that transformers uses.

It reads one request a line and writes one answer a line, both as JSON. It imports nothing from mmkit, so that
it starts quickly.
"""

import faulthandler
import json
import sys
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes, pass_context
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

# The parent stops a slow template much sooner. This ends the program if the parent itself was killed.
_ORPHAN_SECONDS = 120


class Generation(Extension):
    """The {% generation %} block, with which a template says what a loss counts."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_marked"), [], [], body)

    @pass_context
    def _marked(self, context: Context, caller: Callable[[], str]) -> str:
        return context["generation_mark"] + caller() + context["generation_mark"]


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)


def _to_json(value: object, ensure_ascii: bool = False, indent: int | None = None, **options: Any) -> str:
    """Jinja's own filter would escape Hangul and HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **options)


@lru_cache(maxsize=32)
def _compiled(template: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals["raise_exception"] = _refuse
    sandbox.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    return sandbox.from_string(template)


def answer(template: str, variables: dict[str, Any], max_chars: int) -> dict[str, Any]:
    parts, chars = [], 0
    try:
        for part in _compiled(template).generate(variables):
            parts.append(part)
            if (chars := chars + len(part)) > max_chars:
                return {"too_large": True}
    except MemoryError:
        return {"too_large": True}
    except Exception as error:  # a template is a program, and can fail in any way
        return {"error": str(error)[:300] or type(error).__name__}
    return {"text": "".join(parts)}


if __name__ == "__main__":
    for line in sys.stdin:
        faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True)
        print(json.dumps(answer(**json.loads(line))), flush=True)
        faulthandler.cancel_dump_traceback_later()
