"""A Unigram model over ByteLevel, learnt by the UnigramTrainer of `tokenizers`.

It holds all 256 bytes and needs no unknown token. Over Metaspace with byte fallback, the usual way, the texts
"▁" and "<0x41>" would not come back.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from threading import Thread

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_form
from mmkit.training.memory import MIB
from mmkit.training.methods import minimind
from mmkit.training.request import Request, Trained
from mmkit.training.word_counts import WordCounts

ALPHABET = stored_form(BYTES_IN_ID_ORDER)
MAX_PIECE_BYTES = 25  # a space and eight syllables
MAX_WORD_BYTES = 16 * MIB  # of distinct words, for which the trainer takes minutes
_MEMORY_PER_WORD_BYTE = 128  # its suffix array and its seed pieces
_MAX_FED_WORDS = 20_000_000  # it takes no counts, so words are repeated; beyond this the counts are scaled
_RUN_BYTES = 240  # its time grows with the square of a word's length
# The trainer seeds only strings that go on in two ways, so an ending that always closes its word, such as 습니다,
# could never be learnt. A repeated word is therefore fed once more with this mark, which is no byte, behind it.
_MARK = "▁"
_NEVER = -1e6  # the score of a special token, which the model itself must not find in ordinary text


def train(request: Request) -> Trained:
    limit = min(MAX_WORD_BYTES, request.spare_bytes // _MEMORY_PER_WORD_BYTE)
    words = request.most_frequent(minimind.count(request), limit)
    learner = tokenizers.Tokenizer(models.Unigram())
    learner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()  # no stored form holds white space
    trainer = trainers.UnigramTrainer(
        vocab_size=len(ALPHABET) + len(_MARK) + max(request.learnt_size, 1),
        initial_alphabet=list(ALPHABET + _MARK),
        max_piece_length=MAX_PIECE_BYTES,
        show_progress=False,
    )
    _watched(lambda: learner.train_from_iterator(_repeated(words), trainer), request.progress)
    scores = dict(json.loads(learner.to_str())["model"]["vocab"])
    pieces = [piece for piece in scores if len(piece) > 1 and _MARK not in piece]
    pieces = [piece for piece in pieces if piece not in request.options.special_tokens]
    if request.options.min_frequency > 1:
        uses = _uses(learner, words)
        pieces = [piece for piece in pieces if uses[piece] >= request.options.min_frequency]
    scored = [(piece, scores[piece]) for piece in (*ALPHABET, *pieces[: request.learnt_size])]
    return Trained(unigram_backend(scored, request, split_words=True), words.trained_on, words.dropped_share)


def unigram_backend(
    scored: Sequence[tuple[str, float]], request: Request, *, split_words: bool
) -> tokenizers.Tokenizer:
    """The special tokens, then these stored forms."""
    special = request.options.special_tokens
    backend = tokenizers.Tokenizer(models.Unigram([*((token, _NEVER) for token in special), *scored], None))
    backend.normalizer = request.normalizer()
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=split_words)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(list(special))
    return backend


def _runs(words: WordCounts) -> Iterator[tuple[str, int]]:
    for word, count in words.items():
        for start in range(0, len(word), _RUN_BYTES):
            yield stored_form(word[start : start + _RUN_BYTES]), count


def _repeated(words: WordCounts) -> Iterator[str]:
    scale = min(_MAX_FED_WORDS / max(int(words.counts.sum()), 1), 1)
    for run, count in _runs(words):
        times = max(round(count * scale), 1)
        for done in range(0, times, 100):
            yield f"{run} " * min(times - done, 100)
        if times > 1:
            yield run + _MARK


def _uses(learner: tokenizers.Tokenizer, words: WordCounts) -> Counter[str]:
    uses: Counter[str] = Counter()
    for run, count in _runs(words):
        for token in learner.model.tokenize(run):
            uses[token.value] += count
    return uses


def _watched(work: Callable[[], None], progress: Progress) -> None:
    """The trainer reports nothing and cannot be stopped, so it runs beside a thread that can be cancelled."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # a panic in the trainer is no Exception
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not outcome.done():
        progress(Step(msg("recipes.fitting_unigram")))
        wait([outcome], timeout=0.1)
    outcome.result()
