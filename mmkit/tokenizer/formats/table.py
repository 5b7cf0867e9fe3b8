"""The formats that a tokenizer is read from, and how a file's format is recognised."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.classes import is_plain
from mmkit.tokenizer.formats.config import Config
from mmkit.tokenizer.formats.gguf_vocabulary import read_gguf
from mmkit.tokenizer.formats.reading import as_text, read_bytes
from mmkit.tokenizer.formats.sentencepiece_model import read_sentencepiece
from mmkit.tokenizer.formats.tiktoken_ranks import read_tekken, read_tiktoken
from mmkit.tokenizer.formats.vocab_files import read_vocab_and_merges, read_wordpiece


@dataclass(frozen=True)
class TokenizerFormat:
    kind: str  # as messages call it
    read: Callable[[Path, str, Config], Tokenizer]
    usual_names: tuple[str, ...]  # what a model's folder calls the file
    endings: tuple[str, ...]  # of any other name
    start: str = "(?!)"  # a pattern for the file's first characters; a match outranks its name
    partners: tuple[str, ...] = ()  # the other files that it needs
    families: tuple[str, ...] | None = None  # the classes that keep its ids as they are; None means all

    def suits(self, config: Config) -> bool:
        """Whether the config's class uses the file's ids. Some, such as KoBERT's, renumber or cut differently."""
        if self.families is None or (config.family is None and is_plain(config.tokenizer_class)):
            return True
        return config.family is not None and config.family.name in self.families


def _read_json(file: Path, name: str, config: Config) -> Tokenizer:
    return Tokenizer(name, as_text(read_bytes(file, name)), config.completed)


JSON = TokenizerFormat(
    "tokenizer.json", _read_json, ("tokenizer.json",), (), start=r'\s*\{\s*"version"\s*:\s*"'
)
TIKTOKEN = TokenizerFormat(
    "tiktoken",
    read_tiktoken,
    ("tiktoken.model",),
    (".tiktoken",),
    start=r"(?:[A-Za-z0-9+/]{2}== \d+\r?\n){2}",
    families=(),
)
SENTENCEPIECE_MODEL = TokenizerFormat(
    "SentencePiece",
    read_sentencepiece,
    ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model"),
    (".model", ".spm", ".spiece"),
    start=r"(?s)\n.\n.{2,64}?\x15",  # in protobuf, the first piece's text and the tag of its score
    families=("llama", "gemma", "t5"),
)
GGUF = TokenizerFormat("GGUF", read_gguf, (), (".gguf",), start="GGUF[\0-\x08]")
# A folder that holds several formats is read in the first of them.
FORMATS = (
    JSON,
    TokenizerFormat(
        "vocab.json + merges.txt",
        read_vocab_and_merges,
        ("vocab.json",),
        ("vocab.json", "encoder.json", "merges.txt", "vocab.bpe"),
        partners=("merges.txt",),
        families=("gpt2", "gpt-neox", "roberta", "qwen2"),
    ),
    TokenizerFormat("vocab.txt", read_wordpiece, ("vocab.txt",), (".txt",), families=("bert", "mpnet")),
    SENTENCEPIECE_MODEL,
    TokenizerFormat(
        "tekken.json", read_tekken, ("tekken.json",), ("tekken.json",), start=r'\s*\{\s*"config"\s*:\s*\{'
    ),
    TIKTOKEN,
    GGUF,
)
USUAL_NAMES = tuple(name for format_ in FORMATS for name in format_.usual_names)
# In a folder where no file has a usual name, a file with one of these endings is taken as the vocabulary.
_VOCABULARY_ENDING = re.compile(
    r"((vocab|encoder|tekken[\w-]*)\.json|vocab\.txt|\.(model(\.v\w+)?|spm?|spiece|tiktoken|gguf))$"
)


def format_of(file: Path) -> TokenizerFormat:
    """The content decides before the name does, since Llama 3's tokenizer.model is a tiktoken file."""
    with file.open("rb") as stream:
        start = as_text(stream.read(256), "replace")
    by_start = (format_ for format_ in FORMATS if re.match(format_.start, start))
    by_name = (format_ for format_ in FORMATS if file.name.lower().endswith(format_.endings))
    return next(by_start, None) or next(by_name, JSON)


def vocabulary_names(names: Iterable[str]) -> list[str]:
    """Of the files in one folder, the one with a usual name, or else all that may hold a vocabulary."""
    by_lower = {name.lower(): name for name in sorted(names) if not name.startswith(".")}
    if usual := next((name for name in USUAL_NAMES if name in by_lower), None):
        return [by_lower[usual]]
    # An "mmproj" file is the image encoder of a GGUF model, and has no tokenizer.
    return [
        name for lower, name in by_lower.items() if _VOCABULARY_ENDING.search(lower) and "mmproj" not in lower
    ]


def vocabulary_file(path: Path, name: str) -> Path:
    """The file itself, or the one that holds a folder's vocabulary."""
    if not path.is_dir():
        return path
    found = vocabulary_names(file.name for file in path.iterdir() if file.is_file())
    if not found:
        raise InputError("tokenizer.not_in_folder", path=name)
    if len(found) > 1:
        raise InputError("tokenizer.several", name=name, files=", ".join(found[:6]))
    return path / found[0]
