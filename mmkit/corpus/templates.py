"""Signs that a file is in a layout that we do not know, so that its records are not the text itself."""

import re

from mmkit.corpus.columns import shown
from mmkit.corpus.log import FileLog
from mmkit.i18n import Message, msg

_SAMPLE_RECORDS, _MIN_RECORDS = 400, 4
# A time of day or a date near the start, a tag or a file's name at the start, or a label at the end.
_TEMPLATE = re.compile(
    r".{0,40}?(?:\d:\d\d|\d{4}[-./] ?\d\d?[-./] ?\d)"
    r"|\s*(?:</?[A-Za-z][^<>]{0,200}>|\[[^\]]{1,40}\]|[{\[][\d.]+[}\]]|\d+$)"
    r"|[!-~]{1,200}\.[a-z][a-z0-9]{2,3} ?[|:,]"
    r"|.{0,40}\t[A-Z][A-Z_+-]*$|.*\|\d{1,3}$"
)
# A cell or a JSON string was chosen as text, so there only markup or a time at its very start is suspect.
_TEMPLATE_IN_FIELD = re.compile(r"\s*(?:<[A-Za-z][^<>]{0,200}>(?s:.*)</|\W?[-\d./ ]*\d:\d\d)")


def template_warning(texts: list[str], file: FileLog) -> Message | None:
    """Judged on a file's first records."""
    sample = texts[:_SAMPLE_RECORDS]
    if len(sample) < _MIN_RECORDS:
        return None
    if 2 * sum(len(text.partition("\t")[0].strip()) < 2 and len(text) < 12 for text in sample) > len(sample):
        return msg("corpus.one_character", file=file.name)
    is_plain = file.format == "text"
    alike = list(filter((_TEMPLATE if is_plain else _TEMPLATE_IN_FIELD).match, sample))
    if 2 * len(alike) > len(sample):
        key = "corpus.template" if is_plain else "corpus.template_in_field"
        return msg(key, file=file.name, example=shown(max(alike[:3], key=len)))
    return None
