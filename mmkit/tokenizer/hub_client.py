"""Requests to the Hugging Face Hub, with each of its documented errors turned into a cause and a remedy."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mmkit.errors import InputError
from mmkit.store.pinned import TIMEOUT_SECONDS
from mmkit.tokenizer.formats.gguf_header import Header
from mmkit.tokenizer.formats.reading import check_bytes, parsing


class NoSuchFile(InputError):
    """The Hub answered, and said that the file is not there."""


@dataclass(frozen=True)
class Repository:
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
        except NoSuchFile:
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
                    return bytes(Header(io.BufferedReader(reply.raw), self.name).content)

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


def _refusal(name: str, status: int) -> InputError:
    if status == 404:
        return NoSuchFile("tokenizer.hub_unknown", name=name)
    if status >= 500:
        return InputError("tokenizer.hub_down", name=name, status=status)
    keys = {401: "tokenizer.hub_bad_token", 403: "tokenizer.hub_forbidden", 429: "tokenizer.hub_too_many"}
    return InputError(keys.get(status, "tokenizer.hub_unreachable"), name=name)


def _endpoint() -> str | None:
    """Read at each call, like our own settings. The client reads it only when it is imported."""
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
