"""The only changes that are made to a record's text. One quick check of a whole run usually finds none."""

import re
import unicodedata

import numpy as np

from mmkit.corpus.log import Log, Records

_FIRST_VOWEL, _LAST_FINAL = 0x1161, 0x11C2  # every decomposed syllable has a jamo between these
_JOINING_JAMO = re.compile("[\u1161-\u11c2]")
# NFC is applied to these runs alone: elsewhere it would rewrite Hanja such as U+F9E1.
_HANGUL_RUN = re.compile("[\u1100-\u11ff가-힣][\u1100-\u11ff가-힣 -@]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def compose_hangul(text: str) -> str:
    """Jamo that spell a syllable become that syllable; nothing else changes."""
    if not _JOINING_JAMO.search(text):
        return text
    return _HANGUL_RUN.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)


def repaired(records: Records, log: Log, *, raw: bool) -> Records:
    texts, sources = records
    if not all(map(str.strip, texts)):
        kept = list(map(str.strip, texts))
        texts, sources = records.keeping(kept)
        log.repairs["blank"] += len(kept) - len(texts)
    try:
        points = _code_points(texts)
    except UnicodeEncodeError:
        log.repairs["surrogates"] += sum(len(_SURROGATE.findall(text)) for text in texts)
        texts = [_SURROGATE.sub("\ufffd", text) for text in texts]
        points = _code_points(texts)
    is_jamo = points - np.uint32(_FIRST_VOWEL) <= _LAST_FINAL - _FIRST_VOWEL
    if is_jamo.any():  # chat has a loose jamo here and there, so only the records that hold one are searched
        starts = np.cumsum([0, *map(len, texts[:-1])])
        for index in np.flatnonzero(np.logical_or.reduceat(is_jamo, starts)).tolist():
            if (composed := compose_hangul(texts[index])) != texts[index]:
                log.repairs["kept_decomposed" if raw else "composed"] += 1
                texts[index] = texts[index] if raw else composed
    return Records(texts, sources)


def _code_points(texts: list[str]) -> np.ndarray:
    return np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
