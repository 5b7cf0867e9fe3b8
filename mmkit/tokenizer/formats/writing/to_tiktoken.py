"""A byte-level BPE as a .tiktoken file of ranks, with its pattern and special tokens in a file beside it."""

import base64
from collections.abc import Sequence
from pathlib import Path

from mmkit.i18n import Message, msg
from mmkit.store.atomic import json_bytes
from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.writing import stages

NAME = "tiktoken"
_SIDECAR_VERSION = 1
_WHOLE_TEXT = r"[\s\S]+"


def write(tokenizer: Tokenizer, path: Path, sample: Sequence[str]) -> tuple[list[list[int]], list[Message]]:
    """Returns the ids that tiktoken itself gives the sample, and what the user should know."""
    import tiktoken

    stages.check_bpe(tokenizer, NAME)
    if not stages.is_byte_level(tokenizer):
        raise stages.refusal(tokenizer, NAME, msg("convert.not_byte_level"))
    notes = stages.normaliser_notes(tokenizer, NAME)
    pattern, *more = stages.word_patterns(tokenizer, NAME) or [_WHOLE_TEXT]
    if more:
        raise stages.refusal(tokenizer, NAME, msg("convert.several_patterns"))
    if lacking := stages.lacking_bytes(tokenizer):
        raise stages.refusal(tokenizer, NAME, msg("convert.lacks_bytes", count=lacking))

    added = sorted(tokenizer.backend.get_added_tokens_decoder().items())
    special = {token.content: id_ for id_, token in added}
    by_id = sorted(
        (id_, token) for token, id_ in tokenizer.backend.get_vocab().items() if token not in special
    )
    try:
        ranks = {stored_bytes(token): id_ for id_, token in by_id}
        encoding = tiktoken.Encoding(
            path.stem, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
        )
    except KeyError as error:
        raise stages.refusal(tokenizer, NAME, msg("convert.not_byte_level")) from error
    except ValueError as error:
        raise stages.refusal(tokenizer, NAME, msg("convert.bad_pattern", cause=error)) from error

    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), id_) for token, id_ in ranks.items()))
    settings = {f"{role}_token": token for role, token in tokenizer.roles.items()}
    settings |= {"chat_template": tokenizer.chat_template} if tokenizer.chat_template else {}
    sidecar = {
        "format_version": _SIDECAR_VERSION,
        "pattern": pattern,
        "special_tokens": special,
        "tokenizer_config": settings,
    }
    path.with_name(f"{path.name}.json").write_bytes(json_bytes(sidecar))
    return [encoding.encode(text, allowed_special="all") for text in sample], notes
