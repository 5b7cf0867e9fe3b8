"""The corpus and the borrowed tokenizer that a submission carries with it or names in its manifest."""

import shutil
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mmkit import limits
from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.lab.checking.submissions import File, Name, Work
from mmkit.lab.data import DATA_FILES
from mmkit.lab.handout import BORROWED_FOLDER, HandoutRecord
from mmkit.lab.manifest import (
    MANIFEST,
    ExportManifest,
    corpus_checksum,
    noted_corpus,
    noted_tokenizer_path,
    parse_manifest,
)
from mmkit.store.atomic import sha256_of
from mmkit.store.json_files import parse_json
from mmkit.store.ownership import RECORDS
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import parse_tokenizer
from mmkit.tokenizer.load import known_tokenizers, load_tokenizer
from mmkit.tokenizer.saved import MINIMIND

_HANDOUT = RECORDS["handout"]
_DATA_NAMES = [Path(name).name for name in DATA_FILES.values()]


@dataclass(frozen=True, eq=False)
class SubmissionInputs:
    work: Work
    workspace: Workspace
    # A manifest can name any path or Hub id. They are opened only for a single submission on the command line.
    is_trusted: bool = False

    @cached_property
    def manifest(self) -> ExportManifest | None:
        return self._manifest if isinstance(self._manifest, ExportManifest) else None

    @cached_property
    def manifest_error(self) -> InputError | None:
        return self._manifest if isinstance(self._manifest, InputError) else None

    @property
    def has_fixed_models(self) -> bool:
        """Whether the small model of step 7 must have our shape, as it must in an export or after the handout."""
        return bool(self.manifest or self._handout_file)

    @property
    def is_redacted(self) -> bool:
        """Whether it started from a handout whose data/ is the corpus without its personal identifiers."""
        with suppress(InputError):
            if file := self._handout_file:
                return parse_json(file.read(_HANDOUT), HandoutRecord, _HANDOUT).identifiers_removed > 0
        return False

    @property
    def has_handouts_data(self) -> bool:
        """Whether data/ is as the handout.json in the submission lists it."""
        with suppress(InputError):
            if (file := self._handout_file) and self._data:
                listed = file.read(_HANDOUT)
                return all(one.sha256().encode() in listed for files in self._data for one in files)
        return False

    @cached_property
    def _handout_file(self) -> File | None:
        return next((file for name, file in self.work.tree.files.items() if name[-1] == _HANDOUT), None)

    def corpus_key(self) -> Hashable | None:
        """A key that is equal for submissions with the same corpus. None if this one has no usable corpus."""
        if self._data:
            return tuple(tuple(file.sha256() for file in files) for files in self._data)
        try:
            return self._named_corpus()
        except InputError:
            return None

    def corpus(self, scratch: Path) -> Corpus:
        """Zipped files are unpacked into `scratch`. They are read raw, as plain `tokenizers` reads them."""
        if not self._data:
            return self._named_corpus()
        train, val = (
            tuple(
                str(_on_disk(file, scratch / part / str(number) / name)) for number, file in enumerate(files)
            )
            for part, name, files in zip(DATA_FILES, _DATA_NAMES, self._data, strict=True)
        )
        return Corpus("data", train, val, raw=True)

    def borrowed_key(self) -> Hashable | None:
        if self.manifest:
            return self.manifest.inputs.borrowed
        return tuple(file.sha256() for file in self._borrowed_files) or None

    def borrowed(self) -> Tokenizer:
        if not self.manifest:
            name = f"{BORROWED_FOLDER}/tokenizer_config.json"
            source, config = self._borrowed_files
            tokenizer = parse_tokenizer(
                BORROWED_FOLDER, source.read(BORROWED_FOLDER, limits.MAX_TOKENIZER_BYTES)
            )
            return tokenizer.changed(config=parse_json(config.read(name), dict[str, Any], name))
        recorded = self.manifest.inputs.borrowed
        if recorded.stand_in or recorded.name == MINIMIND:
            return load_tokenizer(MINIMIND, workspace=self.workspace)
        path = noted_tokenizer_path(self.workspace, recorded.sha256)
        if path or self.is_trusted or recorded.name in known_tokenizers(self.workspace):
            tokenizer = load_tokenizer(path or recorded.name, workspace=self.workspace)
            if tokenizer.sha256 == recorded.sha256:
                return tokenizer
        raise InputError("check.other_borrowed", name=recorded.name)

    @cached_property
    def _manifest(self) -> ExportManifest | InputError | None:
        try:
            file = self.work.tree.files.get((*self.work.base, MANIFEST))
            return parse_manifest(file.read(MANIFEST), MANIFEST) if file else None
        except InputError as error:
            return error

    def _folders(self, name: str) -> list[dict[str, File]]:
        """The files of each folder called `name`. The nearest to the eight files is first."""
        found: dict[Name, dict[str, File]] = {}
        for path, file in sorted(self.work.tree.files.items()):
            if len(path) > 1 and path[-2].lower() == name:
                found.setdefault(path[:-2], {})[path[-1].lower()] = file
        base = self.work.base
        order = sorted(found, key=lambda above: (above != base[: len(above)], abs(len(above) - len(base))))
        return [found[above] for above in order]

    @cached_property
    def _data(self) -> tuple[list[File], list[File]] | None:
        """The training and validation files in data/. Those of a mix are not used, since they lack its shares."""
        for files in () if self.manifest and self.manifest.settings.corpus.mix else self._folders("data"):
            if all(name in files for name in _DATA_NAMES):
                return [files[_DATA_NAMES[0]]], [files[_DATA_NAMES[1]]]
            names = [name for name in files if name.endswith(".jsonl")]
            train, val = (
                [files[name] for name in names if ("val" in name) == side] for side in (False, True)
            )
            if train and val:
                return train, val
        return None

    @cached_property
    def _borrowed_files(self) -> list[File]:
        for files in self._folders(BORROWED_FOLDER):
            if "tokenizer.json" in files and "tokenizer_config.json" in files:
                return [files["tokenizer.json"], files["tokenizer_config.json"]]
        return []

    def _named_corpus(self) -> Corpus:
        if not self.manifest:
            raise self.manifest_error or InputError("check.no_corpus")
        corpus, inputs = self.manifest.settings.corpus, self.manifest.inputs
        if inputs.corpus:
            return self._noted_corpus(inputs.corpus, corpus)
        if corpus.name == open_korean.NAME and corpus.is_built_in:
            open_korean.prepare(download=self.is_trusted)
        recorded = inputs.train | inputs.val
        for name in (
            () if corpus.is_built_in else [*recorded, *corpus.val, *(() if corpus.mix else corpus.train)]
        ):
            if not (self.is_trusted and Path(name).is_file() and sha256_of(Path(name)) == recorded.get(name)):
                raise InputError("check.corpus_gone", path=name)
        if corpus.mix and not self.is_trusted:
            raise InputError("check.no_corpus")
        return corpus

    def _noted_corpus(self, checksum: str, settings: Corpus) -> Corpus:
        """The files that this workspace has noted for the export, read with the export's own options."""
        noted = noted_corpus(self.workspace, checksum)
        if noted is None:
            raise InputError("check.corpus_not_included")
        corpus = replace(settings, name=noted.name, train=noted.train, val=noted.val, mix=noted.mix)
        with suppress(InputError):
            if corpus_checksum(corpus) == checksum:
                return corpus
        raise InputError("check.corpus_gone", path=noted.name)

    def refuse_other_corpus(self, corpus: Corpus) -> None:
        """Raise if this is an export of another corpus, which would fail every step for no mistake of its own."""
        checksum = self.manifest and self.manifest.inputs.corpus
        if checksum and self.corpus_key() is None and checksum != corpus_checksum(corpus):
            self._named_corpus()  # It raises, and says whether the corpus is unknown here or has changed.


def _on_disk(file: File, spare: Path) -> Path:
    if file.path:
        return file.path
    spare.parent.mkdir(parents=True)
    with file.open() as source, spare.open("wb") as sink:
        shutil.copyfileobj(source, sink)
    return spare
