"""Public files pinned by commit and SHA-256 in pinned.tsv: found on disk, or downloaded once."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store import settings
from mmkit.store.atomic import sha256_of, staged_file
from mmkit.store.cache import make_way

# Seconds to connect and between chunks: short, so that a room without network soon gets its answer.
TIMEOUT_SECONDS = (4, 15)


@dataclass(frozen=True)
class PinnedFile:
    repository: str
    commit: str
    path: str
    size_bytes: int
    sha256: str
    other_url: str = ""  # for a file that is not on GitHub

    @property
    def name(self) -> str:
        """Its place below a data folder: OWNER/REPO/PATH."""
        return f"{self.repository}/{self.path}"

    @property
    def url(self) -> str:
        if mirror := settings.data_url():
            return f"{mirror}/{self.name}"
        return (
            self.other_url or f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.path}"
        )

    @property
    def location(self) -> Path:
        """Its local path, whether or not it has been downloaded yet."""
        return (settings.data_folder() or settings.cache_dir() / "data") / self.name

    def is_at(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size_bytes and sha256_of(path) == self.sha256


@cache
def pinned_files(repository: str | None = None) -> tuple[PinnedFile, ...]:
    """Every pinned file, or those of one repository such as "MicrosoftTranslator/NTREX"."""
    with Path(__file__).with_name("pinned.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    files = (PinnedFile(repo, commit, path, int(size), sha) for repo, commit, path, size, sha in rows)
    return tuple(file for file in files if repository in (None, file.repository))


def on_disk(files: Sequence[PinnedFile]) -> bool:
    """Whether `fetch` would need no download. Quick: the checksums are left to `fetch`."""
    return all(file.location.is_file() for file in files)


def fetch(files: Sequence[PinnedFile], *, download: bool = True, progress: Progress = silent) -> list[Path]:
    """The checked local path of each file."""
    with explained():
        missing = [file for file in files if not file.is_at(file.location)]
    done, total = 0, sum(file.size_bytes for file in missing)
    for file in missing:
        if settings.data_folder():
            key = "store.data_damaged" if file.location.exists() else "store.data_missing"
            raise InputError(key, path=file.location)
        if settings.offline():
            raise InputError("store.offline", name=file.name)
        if not download:
            raise InputError("store.not_fetched", name=file.name)
        _download(file, done, total, progress)
        done += file.size_bytes
    return [file.location for file in files]


def _download(file: PinnedFile, done: int, total: int, progress: Progress) -> None:
    import requests

    stage, received = msg("store.downloading", name=file.path.rpartition("/")[2]), 0
    make_way(file.location)
    with staged_file(file.location) as staged:
        try:
            with (
                requests.get(file.url, stream=True, timeout=TIMEOUT_SECONDS) as reply,
                staged.open("wb") as sink,
            ):
                if not reply.ok:
                    raise InputError("store.http_status", url=file.url, status=reply.status_code)
                for chunk in reply.iter_content(2**16):
                    received += sink.write(chunk)
                    if received > file.size_bytes:
                        break
                    progress(Step(stage, done + received, total, "bytes"))
        except requests.exceptions.ChunkedEncodingError as error:
            raise InputError("store.cut_short", url=file.url) from error
        except requests.RequestException as error:
            raise InputError("store.cut_short" if received else "store.unreachable", url=file.url) from error
        if not file.is_at(staged):
            raise InputError("store.wrong_checksum", url=file.url)
