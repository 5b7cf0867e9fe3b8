"""The only changes that are made to a record's text. A quick check usually finds none."""

import re
import unicodedata

from mmkit.corpus.log import Log, Records
from mmkit.store.texts import Texts

_JOINING_JAMO = re.compile("[\u1161-\u11c2]")  # every decomposed syllable has one of these
_JAMO_LEAD = 0xE1  # their first byte in UTF-8, which is far quicker to search for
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
        utf8 = list(map(str.encode, texts))
    except UnicodeEncodeError:
        log.repairs["surrogates"] += sum(len(_SURROGATE.findall(text)) for text in texts)
        texts = [_SURROGATE.sub("\ufffd", text) for text in texts]
        utf8 = list(map(str.encode, texts))
    for index in [index for index, each in enumerate(utf8) if _JAMO_LEAD in each]:
        if (composed := compose_hangul(texts[index])) != texts[index]:
            log.repairs["kept_decomposed" if raw else "composed"] += 1
            if not raw:
                texts[index], utf8[index] = composed, composed.encode()
    return Records(Texts(texts, utf8), sources)
