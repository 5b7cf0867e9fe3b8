"""Tokenizers from the Hugging Face Hub, each downloaded once. Only data files are taken, and no code runs."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.atomic import files_in, staged_folder, write_bytes
from mmkit.store.cache import is_whole, make_way, seal
from mmkit.store.pinned import TIMEOUT_SECONDS
from mmkit.tokenizer.formats.config import CONFIG_FILES, MODEL_CONFIG
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.formats.gguf_vocabulary import GgufHeader
from mmkit.tokenizer.formats.reading import check_bytes, parsing
from mmkit.tokenizer.formats.table import FORMATS, vocabulary_names

HUB_FOLDER = "huggingface.co"  # below a data folder; no GitHub owner has a dot in its name
_HUB_ID = re.compile(r"(\w[\w.-]{0,95}(/\w[\w.-]{0,95})?)(@\w[\w./-]{0,63})?", re.ASCII)
_PAGE_URL = re.compile(r"https://(?:huggingface|hf)\.co/([^/?#]+/[^/?#]+)(?:/tree/([^/?#]+))?/?(?:[?#].*)?")
_FILE_ENDINGS = (".json", ".txt", ".model", ".spiece", ".tiktoken", ".gguf")


class _NoSuchFile(InputError):
    """The Hub answered, and said that the file is not there."""


@dataclass(frozen=True)
class _Repository:
    """Requests to the Hub. Each of its documented errors becomes a message with a cause and a remedy."""

    name: str  # ID or ID@revision

    @property
    def id(self) -> str:
        return self.name.partition("@")[0]

    @property
    def revision(self) -> str | None:
        return self.name.partition("@")[2] or None

    def download(self, file: str) -> Path | None:
        """The file's local path, or None if the repository has no such file. Any other failure is an error."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            with self._explained():
                return Path(hf_hub_download(self.id, file, revision=self.revision, endpoint=_endpoint()))
        except _NoSuchFile:
            return None
        except InputError as error:
            # Without network, the Hub's own cache may still know that the file does not exist.
            if error.message.key == "tokenizer.hub_unreachable":
                known = try_to_load_from_cache(self.id, file, revision=self.revision)
                if known is not None and not isinstance(known, str):
                    return None
            raise

    def file_names(self) -> list[str]:
        from huggingface_hub import HfApi

        with self._explained():
            return HfApi(_endpoint()).list_repo_files(self.id, revision=self.revision)

    def vocabulary(self, file: str) -> bytes:
        """The content of a file that may be huge. Of a GGUF file, only the metadata is downloaded."""
        import requests
        from huggingface_hub import get_hf_file_metadata, hf_hub_url
        from huggingface_hub.utils import build_hf_headers

        with self._explained():
            url = hf_hub_url(self.id, file, revision=self.revision, endpoint=_endpoint())
            size_bytes = get_hf_file_metadata(url).size or 0
            headers = build_hf_headers() | {"Accept-Encoding": "identity"}
            with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                reply.raise_for_status()
                if not file.lower().endswith(".gguf"):
                    check_bytes(self.name, size_bytes)
                    return reply.content
                reply.raw.auto_close = False  # urllib3 asks for this when its reply is wrapped in a reader
                with parsing(self.name, "GGUF"):
                    return bytes(GgufHeader(io.BufferedReader(reply.raw), self.name).content)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from huggingface_hub import errors, utils

        utils.disable_progress_bars()
        verbosity = utils.logging.get_verbosity()
        utils.logging.set_verbosity_error()  # the client logs each of its retries
        name = self.name
        try:
            yield
        except InputError:
            raise
        except errors.GatedRepoError as error:
            raise InputError("tokenizer.hub_gated", name=name) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError("tokenizer.hub_unknown", name=name) from error
        except errors.RevisionNotFoundError as error:
            raise InputError("tokenizer.hub_no_revision", name=self.id, revision=self.revision) from error
        except Exception as error:  # the client passes on whatever its HTTP library raises
            # LocalEntryNotFoundError does not mean that a file is missing. Its cause is the real failure.
            cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
            if isinstance(cause, errors.DisabledRepoError):
                raise InputError("tokenizer.hub_disabled", name=name) from error
            raise _refusal(name, getattr(getattr(cause, "response", None), "status_code", 0)) from error
        finally:
            utils.logging.set_verbosity(verbosity)


def is_hub_id(text: str) -> bool:
    """Whether the text has the form ID or ID@revision, and is not the name of a tokenizer's file."""
    found = _HUB_ID.fullmatch(text)
    return found is not None and ".." not in text and not found[1].endswith(_FILE_ENDINGS)


def id_in_url(text: str) -> str:
    """The id in the URL of a model's page, as copied from a browser. Any other text stays as it is."""
    if found := _PAGE_URL.fullmatch(text):
        return found[1] if found[2] in (None, "main") else f"{found[1]}@{unquote(found[2])}"
    return text


def fetched_hub_ids() -> list[str]:
    folders = (folder for root in _roots() for folder in root.glob("[!.]*") if _is_usable(folder))
    return sorted({unquote(folder.name).replace("--", "/", 1) for folder in folders})


def hub_folder(hub_id: str, *, download: bool = True) -> Path:
    """The local folder of a Hub tokenizer. It is downloaded only if it is absent or damaged."""
    folders = _folders(hub_id)
    return next(filter(_is_usable, folders), None) or _fetch(_repository(hub_id, download), folders[-1])


def hub_model_config(hub_id: str, *, download: bool = True) -> Path:
    """The local path of a Hub model's config.json, which comes with its tokenizer or is downloaded alone."""
    if not is_hub_id(hub_id):
        raise InputError("tokenizer.not_hub_id", name=hub_id)
    *in_data, in_cache = _folders(hub_id)
    for folder in (*in_data, *filter(is_whole, [in_cache])):
        if (folder / MODEL_CONFIG).is_file():
            return folder / MODEL_CONFIG
    path = settings.cache_dir() / "model-configs" / in_cache.name / MODEL_CONFIG
    if not is_whole(path):
        if (downloaded := _repository(hub_id, download).download(MODEL_CONFIG)) is None:
            raise InputError("tokenizer.hub_no_config", name=hub_id)
        make_way(path)
        write_bytes(path, downloaded.read_bytes())
        seal(path)
    return path


def _roots() -> list[Path]:
    """The last one is the cache, to which downloads go."""
    return [
        folder / HUB_FOLDER for folder in (settings.data_folder(), settings.cache_dir() / "data") if folder
    ]


def _folders(hub_id: str) -> list[Path]:
    id_, at, revision = hub_id.partition("@")
    return [root / (id_.replace("/", "--") + at + quote(revision, safe="")) for root in _roots()]


def _is_usable(folder: Path) -> bool:
    """A copy in the cache must be undamaged. One in the user's MMKIT_DATA folder is taken as it is."""
    return is_whole(folder) if folder.parent == _roots()[-1] else bool(vocabulary_names(files_in(folder)))


def _repository(hub_id: str, download: bool) -> _Repository:
    if settings.offline():
        raise InputError("tokenizer.hub_offline", name=hub_id)
    if not download:
        raise InputError("tokenizer.hub_not_fetched", name=hub_id)
    return _Repository(hub_id)


def _fetch(repository: _Repository, folder: Path) -> Path:
    for name in ("tokenizer.json", *CONFIG_FILES):
        make_way(folder / name)
    with staged_folder(folder, files_in) as staged:
        _fetch_vocabulary(repository, staged)
        for name in CONFIG_FILES:
            _copy(repository, name, staged)
        read_tokenizer(staged, repository.name)
    seal(folder)
    return folder


def _fetch_vocabulary(repository: _Repository, folder: Path) -> None:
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


def _copy(repository: _Repository, name: str, folder: Path) -> bool:
    if path := repository.download(name):
        shutil.copyfile(path, folder / name)
    return path is not None


def _refusal(name: str, status: int) -> InputError:
    if status == 404:
        return _NoSuchFile("tokenizer.hub_unknown", name=name)
    if status >= 500:
        return InputError("tokenizer.hub_down", name=name, status=status)
    keys = {401: "tokenizer.hub_bad_token", 403: "tokenizer.hub_forbidden", 429: "tokenizer.hub_too_many"}
    return InputError(keys.get(status, "tokenizer.hub_unreachable"), name=name)


def _endpoint() -> str | None:
    """Read at each call, like our own settings. The client reads it only when it is imported."""
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
