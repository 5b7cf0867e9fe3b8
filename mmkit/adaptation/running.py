"""One adaptation from start to end: check, extend, measure the original, train, and measure the result."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmkit import limits
from mmkit.adaptation.outcome import (
    RECORD,
    USUAL_ADD,
    USUAL_MINUTES,
    USUAL_PROMPT,
    Adaptation,
    model_label,
    read_adaptation,
)
from mmkit.adaptation.texts import keeps_other_text, korean_extension, read_texts, scored_text
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.model.checkpoints import check_apart, load_config, load_model, model_source
from mmkit.model.config import has_rows_for
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import check_extendable


def adapt(
    model: str,
    out: Path,
    corpus: Corpus,
    *,
    add: int | None = None,
    tokenizer: Tokenizer | None = None,
    minutes: float = USUAL_MINUTES,
    prompt: str = USUAL_PROMPT,
    progress: Progress = silent,
) -> Adaptation:
    """Write to `out` the model with `add` new Korean tokens, or with those of the extension `tokenizer`.

    If `out` holds an earlier run on the same inputs, this one goes on from it until `minutes` are spent in all.
    """
    if add is not None and tokenizer is not None:
        raise InputError("adaptation.add_and_tokenizer")
    earlier = read_adaptation(out) if out.is_dir() else None
    check_request(model, out, minutes, prompt)
    progress(Step(msg("adaptation.stage_checking")))
    config = causal_config(model)
    # These need torch, which is now known to be there.
    from mmkit.adaptation import hardware, scoring
    from mmkit.adaptation.folder import Folder
    from mmkit.adaptation.training import Training
    from mmkit.model.grow import old_ids_of_new_tokens

    machine = hardware.choose_hardware(config)
    hardware.check_memory(model, config, machine)
    base = load_tokenizer(
        Path(model_source(model)) if user_path(model).is_dir() else model, progress=progress
    )
    if tokenizer is None:
        check_extendable(base)
    if not has_rows_for(rows := config.get_text_config().vocab_size, base.vocab_size):
        raise InputError("adaptation.other_tokenizer", model=model, rows=rows, size=base.vocab_size)
    if tokenizer is None:
        tokenizer = korean_extension(base, USUAL_ADD if add is None else add, corpus, progress)
    old_ids_of_new_tokens(tokenizer, base)  # this refuses a tokenizer that is no extension of the model's
    texts = read_texts(corpus, progress)

    progress(Step(msg("adaptation.stage_loading")))
    network = _loaded(model, machine)
    inputs = _checksum(network, tokenizer, corpus)
    if earlier and earlier.inputs != inputs:
        raise InputError("adaptation.other_inputs", path=out, model=earlier.model)
    if earlier and earlier.is_done(minutes, prompt):
        return earlier
    scored = scored_text(texts.held_out, scoring.context_tokens(network))

    def measure(which: str, network: Any, tokenizer: Tokenizer) -> Any:
        step = Step(msg(f"adaptation.stage_measuring_{which}"))
        return scoring.all_scores(network, tokenizer, scored, prompt, corpus.seed, lambda: progress(step))

    before = measure("original", network, base)
    adaptation = Adaptation(
        model=model_label(model),
        corpus=corpus.name,
        inputs=inputs,
        new_tokens=tokenizer.vocab_size - base.vocab_size,
        minutes=max(minutes, earlier.minutes) if earlier and earlier.finished else minutes,
        device=machine.device,
        prompt=prompt,
        held_out_bytes=sum(len(piece.encode()) for piece in scored.korean),
        seen_share=texts.seen_share(tokenizer),
        hangul_share=texts.hangul_share(),
        keeps_other_text=keeps_other_text(tokenizer, base),
        before=before,
        after=earlier.after if earlier else before,
        checkpoints=earlier.checkpoints if earlier else (),
    )
    folder = Folder(out, model, base, tokenizer)
    if not earlier or earlier.checkpoints[-1].seconds < adaptation.minutes * 60:
        training = Training(adaptation, network, folder, scored, progress)
        adaptation = training.run(texts.training, machine.batch_windows, corpus.seed)
        del training
    del network  # a GPU need not hold both models

    # What is reported is measured on the files that were written, loaded as anyone would load them.
    after = measure("adapted", _loaded(str(out), machine), load_tokenizer(out))
    adaptation = replace(adaptation, after=after, finished=True)
    folder.save_record(adaptation)
    return adaptation


def _loaded(model: str, machine: Any) -> Any:
    return load_model(model, causal=True, dtype=machine.dtype).to(machine.device)


def _checksum(network: Any, tokenizer: Tokenizer, corpus: Corpus) -> str:
    """Of everything that decides what is learnt. A few values of each weight tell models apart."""
    weights = [weight.flatten()[:64].tolist() for weight in network.parameters()]
    text = corpus.fingerprint("train"), corpus.fingerprint("val")
    return hashlib.sha256(repr((weights, tokenizer.sha256, text, corpus.seed)).encode()).hexdigest()


def check_request(model: str, out: Path, minutes: float, prompt: str) -> None:
    if not 0 < minutes <= limits.MAX_ADAPT_MINUTES:
        raise InputError("adaptation.bad_minutes", minutes=minutes, limit=limits.MAX_ADAPT_MINUTES)
    if not prompt.strip() or len(prompt) > limits.MAX_PROMPT_CHARS:
        raise InputError("adaptation.bad_prompt", limit=limits.MAX_PROMPT_CHARS)
    check_apart(model, out)
    if out.exists() and not out.is_dir():
        raise InputError("store.not_a_folder", path=out)
    if out.is_dir() and not (out / RECORD).is_file() and any(out.glob("[!.]*")):
        raise InputError("adaptation.folder_in_use", path=out)


def causal_config(model: str) -> Any:
    """The model's configuration, if it is one that can be adapted."""
    config = load_config(model)
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING  # only now is transformers known to be there

    causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    # BERT and its kin have a causal class too, but their weights were not trained for it.
    if causal is None or causal.__name__ not in (config.architectures or [causal.__name__]):
        raise InputError(
            "adaptation.not_causal", model=model, kind=(config.architectures or [config.model_type])[0]
        )
    if getattr(config, "quantization_config", None):
        raise InputError("adaptation.quantised", model=model)
    return config
