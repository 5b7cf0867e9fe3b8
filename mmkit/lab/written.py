"""What an export and a handout share: a folder of listed files, which the next run replaces without loss."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.lab.data import source_files
from mmkit.store.atomic import files_in, sha256_of


@dataclass(frozen=True)
class Written:
    folder: Path
    checksums: dict[str, str]  # the SHA-256 of each file that this run wrote
    headline: Message
    warnings: list[Message]

    @property
    def files(self) -> list[str]:
        return list(self.checksums)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def checksums_of(folder: Path) -> dict[str, str]:
    return {name: sha256_of(folder / name) for name in files_in(folder)}


def replaceable(folder: Path, outputs: Collection[str], listed_in: str, corpus: Corpus) -> list[str]:
    """The files of an earlier run, except those from which this run reads its corpus."""
    inputs = source_files(corpus)
    names = [*outputs, listed_in] if outputs else []
    return [name for name in names if (folder / name).resolve() not in inputs]


def keep_edited(folder: Path, outputs: Mapping[str, str], staged: Path) -> list[Message]:
    """Copy each file of an earlier run that the user has edited into `staged`, under another name."""
    notes = []
    for name in files_in(folder) if outputs else ():
        if name in outputs and (sha256 := sha256_of(folder / name)) != outputs[name]:
            copy = Path(name).with_stem(f"{Path(name).stem}.edited-{sha256[:6]}")
            (staged / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, staged / copy)
            notes.append(msg("lab.edited_kept", name=name, copy=copy.as_posix()))
    return notes
