"""Tasks for the queue's tests."""

import os
import time

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.tokenizer.core import Tokenizer


def echo(corpus: Corpus, progress: Progress) -> dict[int, Corpus]:
    print("a library's chatter")
    return {os.getpid(): corpus}


def refuse(progress: Progress) -> None:
    raise InputError("store.missing", path="여기")


def crash(progress: Progress) -> None:
    raise ZeroDivisionError


def linger(progress: Progress) -> None:
    progress(Step(msg("jobs.starting"), 1, 4, detail=os.getpid()))
    time.sleep(600)


def sizes(first: Tokenizer, others: list[Tokenizer]) -> list[int]:
    return [tokenizer.vocab_size for tokenizer in (first, *others)]


def count_records(corpus: Corpus) -> tuple[int, int]:
    return os.getpid(), len(list(corpus.texts("val")))
