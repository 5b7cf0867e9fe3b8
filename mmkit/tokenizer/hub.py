"""Tokenizers from the Hugging Face Hub. Only their JSON files are taken, once; no code from there runs."""

import re
import shutil
from pathlib import Path

from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.atomic import files_in, staged_folder
from mmkit.tokenizer.formats.files import read_tokenizer

HUB_FOLDER = "huggingface.co"  # below a data folder; no GitHub owner has a dot in its name
_HUB_ID = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_OPTIONAL_FILES = ("tokenizer_config.json", "chat_template.jinja")


def is_hub_id(text: str) -> bool:
    return bool(_HUB_ID.fullmatch(text)) and ".." not in text and not text.endswith(".json")


def _roots() -> list[Path]:
    return [
        folder / HUB_FOLDER for folder in (settings.data_folder(), settings.cache_dir() / "data") if folder
    ]


def fetched_hub_ids() -> list[str]:
    files = (file for root in _roots() for file in root.glob("[!.]*/tokenizer.json"))
    return sorted({file.parent.name.replace("--", "/") for file in files})


def hub_folder(hub_id: str, *, download: bool = True) -> Path:
    """The local folder of a Hub tokenizer. Once it is there, no request is made again."""
    folders = [root / hub_id.replace("/", "--") for root in _roots()]
    for folder in folders:
        if (folder / "tokenizer.json").is_file():
            return folder
    if settings.offline():
        raise InputError("tokenizer.hub_offline", name=hub_id)
    if not download:
        raise InputError("tokenizer.hub_not_fetched", name=hub_id)
    with staged_folder(folders[-1], files_in) as staged:
        _download(hub_id, staged)
        read_tokenizer(staged, hub_id)
    return folders[-1]


def _download(hub_id: str, folder: Path) -> None:
    from huggingface_hub import errors, hf_hub_download, utils

    utils.disable_progress_bars()
    for name in ("tokenizer.json", *_OPTIONAL_FILES):
        try:
            path = hf_hub_download(hub_id, name)
        except errors.GatedRepoError as error:
            raise InputError("tokenizer.hub_gated", name=hub_id) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError("tokenizer.hub_unknown", name=hub_id) from error
        except errors.EntryNotFoundError as error:
            if name in _OPTIONAL_FILES:
                continue
            local = isinstance(error, errors.LocalEntryNotFoundError)
            raise InputError(
                "tokenizer.hub_unreachable" if local else "tokenizer.hub_no_file", name=hub_id
            ) from error
        except Exception as error:  # the client passes on whatever its HTTP library raises
            raise InputError("tokenizer.hub_unreachable", name=hub_id) from error
        shutil.copyfile(path, folder / name)
