"""Add tokens to a BPE by continuing its training. Every old id keeps its meaning."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from tokenizers import models

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.atomic import json_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.characters import NewToken, learn_tokens, word_splitter
from mmkit.training.counting.counts import count_words
from mmkit.training.engine.merges import learn_merges
from mmkit.training.starts import byte_level_start

MAP_FILE = "extension.json"
MAP_FORMAT_VERSION = 1


def extend(
    tokenizer: Tokenizer,
    add: int,
    corpus: Corpus,
    *,
    part: Part = "all",
    allow: Callable[[bytes], bool] = lambda token: True,
    memory_bytes: int | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """`tokenizer` with `add` more ids, or fewer if the corpus runs out of pairs. `allow` picks among new tokens.

    New merges rank after all old ones, so they only join tokens of the old split and no text gets longer.
    """
    check_extendable(tokenizer)
    size = tokenizer.vocab_size
    if not 1 <= add <= limits.MAX_VOCAB_SIZE - size:
        raise InputError(
            "extend.bad_add", add=add, most=limits.MAX_VOCAB_SIZE - size, limit=limits.MAX_VOCAB_SIZE
        )
    byte_level = _has_byte_level(tokenizer.spec.get("pre_tokenizer") or {})
    words = count_words(
        corpus,
        part,
        splitter=tokenizer.backend if byte_level else word_splitter(tokenizer),
        skip=[token.content for token in tokenizer.backend.get_added_tokens_decoder().values()],
        memory_bytes=memory_bytes,
        vocab_size=2 * size + add,  # the old vocabulary stays in memory beside the new
        may_drop=True,
        workspace=workspace,
        progress=progress,
    )
    if byte_level:
        start = byte_level_start(tokenizer)
        merges = learn_merges(words, add, start=start, allow=lambda a, b: allow(a + b), progress=progress)
        new: list[NewToken] = [(stored_form(merge.left), stored_form(merge.right)) for merge in merges]
    else:
        new = learn_tokens(tokenizer, words, add, allow, progress)
    spec = _with_tokens(tokenizer, new)
    info = {
        "recipe": "extend",
        "base": tokenizer.name,
        "base_size": size,
        "requested_size": size + add,
        "corpus": corpus.name,
        "dropped_share": words.dropped_share,
    }
    earlier = [] if tokenizer.trained_on is None else [tokenizer.trained_on.hashes]
    return Tokenizer(
        f"{tokenizer.name}+{len(new)}",
        json.dumps(spec, ensure_ascii=False, indent=2),
        tokenizer.config,
        info,
        words.trained_on.union(*earlier),
        _extra_files(tokenizer, spec["model"], new),
    )


def check_extendable(tokenizer: Tokenizer) -> None:
    """Refuse, with the reason, whatever is not a BPE that can be continued."""
    backend, name = tokenizer.backend, tokenizer.name
    if not isinstance(backend.model, models.BPE):
        raise InputError("extend.not_bpe", name=name, kind=type(backend.model).__name__)
    if '"ByteLevel"' in json.dumps(tokenizer.spec.get("normalizer")):
        raise InputError("extend.bytes_in_normaliser", name=name)
    if mark := backend.model.continuing_subword_prefix or backend.model.end_of_word_suffix:
        raise InputError("extend.marks_words", name=name, mark=mark)
    if set(backend.get_vocab().values()) != set(range(tokenizer.vocab_size)):
        raise InputError("extend.ids_have_gaps", name=name, last=tokenizer.vocab_size - 1)


def _has_byte_level(stage: dict[str, Any]) -> bool:
    return stage.get("type") == "ByteLevel" or any(map(_has_byte_level, stage.get("pretokenizers", ())))


def _with_tokens(tokenizer: Tokenizer, new: Sequence[NewToken]) -> dict[str, Any]:
    model = tokenizer.spec["model"]
    # On loading, an added token that the model lacks gets the first id after the model's, whatever the file says.
    # Listing it in the model keeps its id when new tokens follow.
    vocab = dict(sorted(tokenizer.backend.get_vocab().items(), key=lambda item: item[1]))
    vocab |= {"".join(parts): id_ for id_, parts in enumerate(new, len(vocab))}
    pairs = [parts for parts in new if len(parts) == 2]
    # A file stores all its merges as "left right" or all as lists, and cannot mix the two forms.
    as_lines = bool(model["merges"]) and isinstance(model["merges"][0], str)
    merges = [*model["merges"], *(map(" ".join, pairs) if as_lines else pairs)]
    return tokenizer.spec | {"model": model | {"vocab": vocab, "merges": merges}}


def _extra_files(base: Tokenizer, model: dict[str, Any], new: Sequence[NewToken]) -> dict[str, bytes]:
    """The base's files, with those that list the vocabulary brought up to date, and the map."""
    # A SentencePiece model that was left in the folder would give some loaders the old vocabulary.
    files = {name: content for name, content in base.extra_files.items() if not name.endswith(".model")}
    if "vocab.json" in files:
        files["vocab.json"] = json_bytes(model["vocab"])
    if "merges.txt" in files:
        files["merges.txt"] += "".join(f"{' '.join(parts)}\n" for parts in new if len(parts) == 2).encode()
    old_ids: dict[int, list[int]] = {}
    for id_, parts in enumerate(new, base.vocab_size):
        if len(parts) == 1:
            old_ids[id_] = [piece.id for piece in base.backend.model.tokenize(parts[0])]
        else:
            halves = (model["vocab"][half] for half in parts)
            old_ids[id_] = [old for half in halves for old in old_ids.get(half, [half])]
    record = {
        "format_version": MAP_FORMAT_VERSION,
        "base": base.name,
        "base_sha256": base.sha256,
        "base_vocab_size": base.vocab_size,
        "new_tokens": old_ids,
    }
    return files | {MAP_FILE: (json.dumps(record, ensure_ascii=False) + "\n").encode()}
