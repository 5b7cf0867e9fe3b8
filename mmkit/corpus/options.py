"""The user's choices about how files are read into records."""

from dataclasses import dataclass

RECORD_KINDS = ("line", "paragraph", "file")


@dataclass(frozen=True)
class Options:
    """An empty choice is made from the file itself."""

    fields: tuple[str, ...] = ()
    format: str | None = None
    encoding: str | None = None
    record: str = "line"
    header: bool | None = None
    group_by: str | None = None
    raw: bool = False
