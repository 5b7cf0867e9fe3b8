"""The well-known tokenizers that the app offers by name. well_known.tsv lists them."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class WellKnown:
    title: str
    ref: str  # what `load_tokenizer` takes
    needs_login: bool  # the Hub gives it only to those who accepted its terms


@cache
def well_known() -> tuple[WellKnown, ...]:
    """Korean models come first, then multilingual ones."""
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    return tuple(WellKnown(title, ref, login == "yes") for title, ref, login in rows)
