"""Numbers of tokens as people type them: 32000, 32,000, 32k or 3만 2천."""

import re
import unicodedata
from decimal import Decimal

from mmkit.errors import InputError

_UNITS = {"k": 1000, "m": 10**6, "천": 1000, "만": 10**4}
# A separator of thousands is always followed by exactly three digits.
_WHOLE = re.compile(r"-?(?:[0-9]{1,15}|[0-9]{1,3}(?:[,_ '][0-9]{3}){1,4})")
_WITH_UNIT = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,6})?) ?([km천만])")
_IN_KOREAN = re.compile(r"([0-9]{1,4})만 ?(?:([0-9])천|([0-9]{1,4}))")


def parse_tokens(text: str | int) -> int:
    """The number that `text` stands for. A `k` is 1,000, so "32k" is 32,000 and not 32,768."""
    typed = unicodedata.normalize("NFKC", str(text)).strip().lower().removesuffix("개").strip()
    if _WHOLE.fullmatch(typed):
        return int(re.sub("[,_ ']", "", typed))
    if (found := _WITH_UNIT.fullmatch(typed)) and (value := Decimal(found[1]) * _UNITS[found[2]]) % 1 == 0:
        return int(value)
    if found := _IN_KOREAN.fullmatch(typed):
        ten_thousands, thousands, ones = (int(group or 0) for group in found.groups())
        return ten_thousands * 10**4 + thousands * 1000 + ones
    raise InputError("recipes.not_a_size", text=str(text)[:40])


def parse_token_list(text: str) -> list[int]:
    """Sizes between commas, semicolons or spaces, such as "384,512,2k" or "1,024 6,400 32,000"."""
    sizes = []
    for item in re.findall(r"[^\s;]+", unicodedata.normalize("NFKC", text)):
        # A comma is inside a number if it follows one or two digits (no size is that small) or precedes a zero.
        sizes += re.findall(
            r"[0-9]{1,2}(?:,[0-9]{3})(?:,0[0-9]{2})?(?![^,])|[^,]+(?:,0[0-9]{2}(?![^,]))*", item
        )
    return [parse_tokens(size) for size in sizes]
