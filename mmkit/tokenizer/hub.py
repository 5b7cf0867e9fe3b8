"""Tokenizers from the Hugging Face Hub, each downloaded once. Only data files are taken, and no code runs."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.atomic import files_in, json_bytes, staged_folder, write_bytes
from mmkit.tokenizer.formats.config import CONFIG_FILES, MODEL_CONFIG
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.formats.table import FORMATS, vocabulary_names
from mmkit.tokenizer.hub_client import Repository

HUB_FOLDER = "huggingface.co"  # below a data folder; no GitHub owner has a dot in its name
# Written once the Hub has answered for every file. Earlier releases took a failed request for a missing file.
COMPLETE = "fetched.json"
_HUB_ID = re.compile(r"(\w[\w.-]{0,95}(/\w[\w.-]{0,95})?)(@\w[\w./-]{0,63})?", re.ASCII)
_ADDRESS = re.compile(r"https://(?:huggingface|hf)\.co/([^/?#]+/[^/?#]+)(?:/tree/([^/?#]+))?/?(?:[?#].*)?")
_FILE_ENDINGS = (".json", ".txt", ".model", ".tiktoken", ".gguf")
_tried_again: set[Path] = set()  # each older folder gets one try in a process, since a failure is slow


def is_hub_id(text: str) -> bool:
    """Whether the text has the form ID or ID@revision, and is not the name of a tokenizer's file."""
    found = _HUB_ID.fullmatch(text)
    return found is not None and ".." not in text and not found[1].endswith(_FILE_ENDINGS)


def id_in_address(text: str) -> str:
    """The id in the address of a model's page, as copied from a browser. Any other text stays as it is."""
    if found := _ADDRESS.fullmatch(text):
        return found[1] if found[2] in (None, "main") else f"{found[1]}@{unquote(found[2])}"
    return text


def fetched_hub_ids() -> list[str]:
    folders = (folder for root in _roots() for folder in root.glob("[!.]*") if _has_tokenizer(folder))
    return sorted({unquote(folder.name).replace("--", "/", 1) for folder in folders})


def hub_folder(hub_id: str, *, download: bool = True) -> Path:
    """The local folder of a Hub tokenizer. Once a complete one is there, no request is made again."""
    folders = _folders(hub_id)
    if complete := next((folder for folder in folders if (folder / COMPLETE).is_file()), None):
        return complete
    older = next(filter(_has_tokenizer, folders), None)
    if older is None:
        return _fetch(_repository(hub_id, download), folders[-1])
    if download and not settings.offline() and older not in _tried_again:
        _tried_again.add(older)
        with suppress(InputError):  # what worked before keeps working
            return _fetch(Repository(hub_id), folders[-1])
    return older


def hub_model_config(hub_id: str, *, download: bool = True) -> Path:
    """The local path of a Hub model's config.json, which is downloaded once."""
    if not is_hub_id(hub_id):
        raise InputError("tokenizer.not_hub_id", name=hub_id)
    paths = [folder / MODEL_CONFIG for folder in _folders(hub_id)]
    if found := next(filter(Path.is_file, paths), None):
        return found
    if (downloaded := _repository(hub_id, download).download(MODEL_CONFIG)) is None:
        raise InputError("tokenizer.hub_no_config", name=hub_id)
    write_bytes(paths[-1], downloaded.read_bytes())
    return paths[-1]


def _roots() -> list[Path]:
    """The last one is the cache, to which downloads go."""
    return [
        folder / HUB_FOLDER for folder in (settings.data_folder(), settings.cache_dir() / "data") if folder
    ]


def _folders(hub_id: str) -> list[Path]:
    id_, at, revision = hub_id.partition("@")
    return [root / (id_.replace("/", "--") + at + quote(revision, safe="")) for root in _roots()]


def _has_tokenizer(folder: Path) -> bool:
    return (folder / COMPLETE).is_file() or (folder / "tokenizer.json").is_file()


def _repository(hub_id: str, download: bool) -> Repository:
    if settings.offline():
        raise InputError("tokenizer.hub_offline", name=hub_id)
    if not download:
        raise InputError("tokenizer.hub_not_fetched", name=hub_id)
    return Repository(hub_id)


def _fetch(repository: Repository, folder: Path) -> Path:
    with staged_folder(folder, files_in) as staged:
        _fetch_vocabulary(repository, staged)
        for name in CONFIG_FILES:
            _copy(repository, name, staged)
        read_tokenizer(staged, repository.name)
        (staged / COMPLETE).write_bytes(json_bytes({"format_version": 1, "files": files_in(staged)}))
    return folder


def _fetch_vocabulary(repository: Repository, folder: Path) -> None:
    """Ask for the usual names first, because some mirrors of the Hub serve files but do not list them."""
    for format_ in FORMATS:
        if any(_copy(repository, name, folder) for name in format_.usual_names):
            for name in format_.partners:
                _copy(repository, name, folder)
            return
    names = [name for name in repository.file_names() if re.fullmatch(r"[\w.+-]+", name)]
    found = vocabulary_names(names)
    if not found:
        raise InputError("tokenizer.hub_no_file", name=repository.name)
    # The GGUF files of one repository are one model at several precisions, so any of them will do.
    if len(found) > 1 and not all(name.lower().endswith(".gguf") for name in found):
        raise InputError("tokenizer.several", name=repository.name, files=", ".join(found[:6]))
    partners = (f"{found[0]}.json", found[0].replace("vocab.json", "merges.txt"))
    for name in {found[0], *partners}.intersection(names):
        (folder / name).write_bytes(repository.vocabulary(name))


def _copy(repository: Repository, name: str, folder: Path) -> bool:
    if path := repository.download(name):
        shutil.copyfile(path, folder / name)
    return path is not None
