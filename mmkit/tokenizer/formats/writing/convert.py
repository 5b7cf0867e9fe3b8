"""The table of formats that a tokenizer can leave in. Nothing is kept unless it gives the same ids."""

import random
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from mmkit.errors import explained
from mmkit.i18n import Message, msg
from mmkit.store.atomic import scratch_folder
from mmkit.store.outputs import guard_file
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import guard_tokenizer, save_tokenizer
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.formats.tiktoken_ranks import sidecar_of
from mmkit.tokenizer.formats.writing import stages, to_gguf, to_tiktoken
from mmkit.tokenizer.pieces import pieces

# A writer fills the path, and returns the ids that the file gives each text of the sample, and its notes.
Writer = Callable[[Tokenizer, Path, Sequence[str]], tuple[list[list[int]], list[Message]]]
WRITERS: dict[str, Writer] = {".tiktoken": to_tiktoken.write, ".gguf": to_gguf.write}

_TOKEN_TEXTS = 3000


def convert(
    tokenizer: Tokenizer, out: Path, texts: Sequence[str] = (), *, force: bool = False
) -> list[Message]:
    """Write the format that the ending of `out` names, and return what the user should know about it.

    The ids are first checked on `texts`, on texts that tell word patterns apart, and on the tokens themselves.
    """
    write = WRITERS.get(suffix := out.suffix.lower())
    if write is None:
        output = guard_tokenizer(out, inputs=[tokenizer], force=force)
        save_tokenizer(tokenizer, output)
        return output.findings
    # The main file comes last, so that it never stands without its sidecar.
    paths = [sidecar_of(out), out] if suffix == ".tiktoken" else [out]
    outputs = [guard_file(path, inputs=[tokenizer], force=force) for path in paths]
    sample = [unicodedata.normalize("NFC", text) for text in (*TELLING_TEXTS, *texts, *_of_tokens(tokenizer))]
    with explained(out), scratch_folder(out.parent) as scratch:
        written_ids, notes = write(tokenizer, scratch / out.name, sample)
        for text, ours, theirs in zip(sample, tokenizer.encode_batch(sample), written_ids, strict=True):
            if ours != theirs:
                reason = msg("convert.other_ids", text=text[:60], ours=ours[:12], theirs=theirs[:12])
                raise stages.refusal(tokenizer, suffix[1:], reason)
        for each in outputs:
            each.write((scratch / each.path.name).read_bytes())
    return [*notes, *(finding for each in outputs for finding in each.findings)]


def _of_tokens(tokenizer: Tokenizer) -> list[str]:
    """Each text joins a few tokens that were drawn at random, so that all parts of the vocabulary are tried."""
    table, draw = pieces(tokenizer), random.Random(0)
    ids = sorted(set(tokenizer.backend.get_vocab().values()) - set(table.added))
    joined = (b"".join(table[id_] for id_ in draw.choices(ids, k=4)) for _ in range(_TOKEN_TEXTS))
    return [text.decode(errors="ignore").lstrip(" ") for text in joined]
