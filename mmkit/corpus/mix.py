"""A mix: several paths, each a named source with its own share of the training characters."""

import glob
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from mmkit import limits
from mmkit.corpus.archives import inner_name, is_corpus_file, nfc
from mmkit.corpus.formats.table import SUFFIXES
from mmkit.errors import InputError

Mix = tuple[tuple[str, float], ...]


def parse_mix(arguments: Iterable[str]) -> Mix:
    """From arguments such as `korean/=70`. A path may itself hold an equals sign."""
    pairs = []
    for argument in arguments:
        path, _, share = argument.rpartition("=")
        if not path:
            raise InputError("corpus.mix_syntax", given=argument)
        pairs.append((path, share.strip().removesuffix("%")))
    return checked_mix(pairs)


def checked_mix(given: Mapping[Any, Any] | Iterable[tuple[Any, Any]]) -> Mix:
    pairs = given.items() if isinstance(given, Mapping) else given
    mix = tuple((str(path), _share(path, share)) for path, share in pairs)
    if len(mix) > limits.MAX_SOURCES:
        raise InputError("corpus.mix_too_many", limit=limits.MAX_SOURCES)
    for path, count in Counter(PurePath(path) for path, _ in mix).items():
        if count > 1:
            raise InputError("corpus.mix_repeated", path=path)
    return mix


def _share(path: object, given: Any) -> float:
    try:
        share = float(given)
    except (TypeError, ValueError):
        share = math.nan
    if not 0 < share < 1e300:  # a sum of larger shares could overflow
        raise InputError("corpus.mix_share", path=path, share=str(given))
    return share


def source_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many of its folders as it takes to tell it from the others."""
    spellings = [_spellings(path) for path in paths]
    uses = Counter(name for names in spellings for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in spellings]


def _spellings(path: str) -> list[str]:
    """Possible names for a path, the shortest first: for data/ko/a.txt they are a, ko/a, data/ko/a, a.txt, …."""
    parts = [part for part in re.split(r"[/\\]", nfc(path)) if part not in ("", ".")] or ["."]
    *folders, last = [part for part in parts if glob.escape(part) == part] or parts
    stem = inner_name(last).stem if is_corpus_file(last, SUFFIXES) else last
    return [*("/".join([*folders[start:], stem]) for start in range(len(folders), -1, -1)), parts[-1], path]
