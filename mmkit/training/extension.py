"""Add merges to a byte-level BPE by continuing its training. Every old id keeps its meaning."""

import json
from collections.abc import Sequence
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
from mmkit.training.counting.counts import count_words
from mmkit.training.engine.merges import learn_merges
from mmkit.training.starts import byte_level_start

MAP_FILE = "extension.json"
MAP_FORMAT_VERSION = 1

Pair = tuple[str, str]  # in stored form


def extend(
    tokenizer: Tokenizer,
    add: int,
    corpus: Corpus,
    *,
    part: Part = "all",
    memory_bytes: int | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """`tokenizer` with `add` more ids, one for each new merge; fewer if the corpus runs out of pairs.

    New merges rank after all old ones, so they only join tokens of the old split and no text gets longer.
    """
    check_extendable(tokenizer)
    size = tokenizer.vocab_size
    if not 1 <= add <= limits.MAX_VOCAB_SIZE - size:
        raise InputError(
            "extend.bad_add", add=add, most=limits.MAX_VOCAB_SIZE - size, limit=limits.MAX_VOCAB_SIZE
        )
    words = count_words(
        corpus,
        part,
        splitter=tokenizer.backend,
        skip=[token.content for token in tokenizer.backend.get_added_tokens_decoder().values()],
        memory_bytes=memory_bytes,
        vocab_size=2 * size + add,  # the old vocabulary stays in memory beside the new
        may_drop=True,
        workspace=workspace,
        progress=progress,
    )
    merges = learn_merges(words, add, start=byte_level_start(tokenizer), progress=progress)
    pairs = [(stored_form(merge.left), stored_form(merge.right)) for merge in merges]
    spec = _with_merges(tokenizer, pairs)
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
        f"{tokenizer.name}+{len(pairs)}",
        json.dumps(spec, ensure_ascii=False, indent=2),
        tokenizer.config,
        info,
        words.trained_on.union(*earlier),
        _extra_files(tokenizer, spec["model"], pairs),
    )


def check_extendable(tokenizer: Tokenizer) -> None:
    """Refuse, with the reason, whatever is not a byte-level BPE."""
    backend, name = tokenizer.backend, tokenizer.name
    if not isinstance(backend.model, models.BPE):
        raise InputError("extend.not_bpe", name=name, kind=type(backend.model).__name__)
    if not _has_byte_level(tokenizer.spec.get("pre_tokenizer") or {}):
        raise InputError("extend.not_byte_level", name=name)
    if mark := backend.model.continuing_subword_prefix or backend.model.end_of_word_suffix:
        raise InputError("extend.marks_words", name=name, mark=mark)
    if set(backend.get_vocab().values()) != set(range(tokenizer.vocab_size)):
        raise InputError("extend.ids_have_gaps", name=name, last=tokenizer.vocab_size - 1)


def _has_byte_level(stage: dict[str, Any]) -> bool:
    return stage.get("type") == "ByteLevel" or any(map(_has_byte_level, stage.get("pretokenizers", ())))


def _with_merges(tokenizer: Tokenizer, pairs: Sequence[Pair]) -> dict[str, Any]:
    model = tokenizer.spec["model"]
    # On loading, an added token that the model lacks gets the first id after the model's, whatever the file says.
    # Listing it in the model keeps its id when new tokens follow.
    vocab = dict(sorted(tokenizer.backend.get_vocab().items(), key=lambda item: item[1]))
    vocab |= {left + right: id_ for id_, (left, right) in enumerate(pairs, len(vocab))}
    as_lines = bool(model["merges"]) and isinstance(
        model["merges"][0], str
    )  # one file cannot mix the two forms
    merges = [*model["merges"], *(map(" ".join, pairs) if as_lines else pairs)]
    return tokenizer.spec | {"model": model | {"vocab": vocab, "merges": merges}}


def _extra_files(base: Tokenizer, model: dict[str, Any], pairs: Sequence[Pair]) -> dict[str, bytes]:
    """The base's files, with those that list the vocabulary brought up to date, and the map."""
    files = dict(base.extra_files)
    if "vocab.json" in files:
        files["vocab.json"] = json_bytes(model["vocab"])
    if "merges.txt" in files:
        files["merges.txt"] += "".join(f"{left} {right}\n" for left, right in pairs).encode()
    old_ids: dict[int, list[int]] = {}
    for id_, pair in enumerate(pairs, base.vocab_size):
        halves = (model["vocab"][half] for half in pair)
        old_ids[id_] = [old for half in halves for old in old_ids.get(half, [half])]
    record = {
        "format_version": MAP_FORMAT_VERSION,
        "base": base.name,
        "base_sha256": base.sha256,
        "base_vocab_size": base.vocab_size,
        "new_tokens": old_ids,
    }
    return files | {MAP_FILE: (json.dumps(record, ensure_ascii=False) + "\n").encode()}
