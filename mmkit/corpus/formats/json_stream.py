"""One JSON value of any size, streamed by ijson and handed on as pieces that each look like a small document."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from mmkit import limits
from mmkit.corpus.decoding import too_long
from mmkit.corpus.formats.json_walk import BrokenRecord, too_deep
from mmkit.corpus.log import Log
from mmkit.i18n import msg

# An escaped backslash or a whole surrogate pair, which both stay, or else half of a pair.
_SURROGATES = re.compile(rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")
_HAS_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_UNFINISHED_ESCAPES = re.compile(rb"(?i)(?:\\+ud[89ab]..)?(?:\\+(?:u.{0,3})?)?\Z")
_SLICE_BYTES = 2**13
Carry = Callable[[dict[str, Any], list[str]], dict[str, Any]]


def pieces(blocks: Iterable[bytes], carry: Carry, log: Log) -> Iterator[Any]:
    """Each piece has the nesting of the whole value, and the items that came since the piece before.

    A piece ends as close to the top as it can: each further block allows a cut one level deeper.
    `carry` gives the entries that an object at a path keeps in the next piece, when it is cut.
    """
    top: list[Any] = []
    node: Any = top
    above: list[tuple[Any, Any]] = []  # the open containers, each with the key of the next
    key, cut_depth = None, 0
    for events in _events(blocks, log):
        for event, value in chain.from_iterable(events):
            if event == "map_key":
                key = value
            elif event == "string":
                if key is None:
                    node.append(value)
                else:
                    node[key] = value
            elif event == "end_map" or event == "end_array":
                node, key = above.pop()
                if len(above) <= cut_depth:
                    yield from top
                    top, node, cut_depth = *_continued(above, node, carry), 0
            else:
                is_open = event == "start_map" or event == "start_array"
                if is_open:
                    value = {} if event == "start_map" else []
                if key is None:
                    node.append(value)
                else:
                    node[key] = value
                if is_open:
                    above.append((node, key))
                    node, key = value, None
                    if len(above) > limits.MAX_JSON_DEPTH:
                        raise BrokenRecord(too_deep())
        cut_depth = max(cut_depth + 1, 2)
        if 0 < len(above) < cut_depth:
            yield from top
            top, node, cut_depth = *_continued(above, node, carry), 0


def _continued(above: list[tuple[Any, Any]], node: Any, carry: Carry) -> tuple[list[Any], Any]:
    """Replace the open containers with empty ones, and give the outermost and the innermost."""
    olds, keys = [*(container for container, _ in above), node], [key for _, key in above]
    news = [
        carry(old, [key for key in keys[:depth] if key is not None]) if type(old) is dict else []
        for depth, old in enumerate(olds)
    ]
    for depth, key in enumerate(keys):
        parent: Any = news[depth]
        if key is None:
            parent.append(news[depth + 1])
        else:
            parent[key] = news[depth + 1]
        above[depth] = parent, key
    return news[0], news[-1]  # type: ignore[return-value]


def _events(blocks: Iterable[bytes], log: Log) -> Iterator[Iterable[list[tuple[str, Any]]]]:
    """For each block, the parser's events in short lists, which stay in the processor's cache."""
    import ijson

    events = ijson.sendable_list()
    parser, silent_bytes = ijson.basic_parse_coro(events, multiple_values=True), 0

    def parsed(block: bytes) -> Iterator[list[tuple[str, Any]]]:
        nonlocal silent_bytes
        try:
            for at in range(0, len(block), _SLICE_BYTES):
                parser.send(part := block[at : at + _SLICE_BYTES])
                silent_bytes = 0 if events else silent_bytes + len(part)
                if silent_bytes > limits.MAX_RECORD_BYTES:
                    raise BrokenRecord(too_long())
                yield events
                events.clear()
            if not block:
                parser.close()
                yield events
        except (ijson.JSONError, ArithmeticError, ValueError) as error:
            is_cut = "premature EOF" in str(error)
            raise BrokenRecord(msg("corpus.cut_json" if is_cut else "corpus.bad_json_here")) from error

    return map(parsed, chain(filter(None, _without_lone_surrogates(blocks, log)), [b""]))


def _without_lone_surrogates(blocks: Iterable[bytes], log: Log) -> Iterator[bytes]:
    """ijson's parser would turn half of a surrogate pair into a question mark, or join it to the next escape."""

    def mended(found: re.Match[bytes]) -> bytes:
        log.count("surrogates", bool(found[1]))
        return rb"\ufffd" if found[1] else found[0]

    held = b""
    for block in blocks:
        block = held + block
        end = _UNFINISHED_ESCAPES.search(block, max(len(block) - 64, 0)).start()  # type: ignore[union-attr]
        block, held = block[:end], block[end:]
        yield _SURROGATES.sub(mended, block) if _HAS_SURROGATE.search(block) else block
    yield held
