"""The user's choices about how files are read into records."""

from dataclasses import dataclass

from mmkit.errors import InputError

RECORD_KINDS = ("line", "paragraph", "file")
# A kind of record for callers that want whole texts: each file is one record, unless it is a list of sentences.
DOCUMENTS = "documents"


@dataclass(frozen=True)
class ReadOptions:
    """A choice that is left empty is made from the file itself."""

    fields: tuple[str, ...] = ()
    format: str | None = None
    encoding: str | None = None
    record: str | None = None  # of plain text; a line if it is not set
    header: bool | None = None
    group_by: str | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        if self.record not in (None, DOCUMENTS, *RECORD_KINDS):
            raise InputError("corpus.unknown_record", name=self.record)
        try:
            "a".encode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError) as error:
            raise InputError("corpus.unknown_encoding", name=self.encoding) from error

    @property
    def needs_plain_text(self) -> bool:
        """Whether the user asked for a kind of record that only plain text has."""
        return self.record in ("paragraph", "file")

    @property
    def needs_table(self) -> bool:
        """Whether the user spoke of a header or a numbered column, which only a table has."""
        return self.header is not None or self.has_numbered_field

    @property
    def has_numbered_field(self) -> bool:
        return any(field.startswith("#") for field in self.fields)

    @property
    def header_name(self) -> str | None:
        """A name by which a table's header can be recognised."""
        return next((field for field in self.fields if not field.startswith("#")), None)
