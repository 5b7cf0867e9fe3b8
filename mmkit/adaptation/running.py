"""One adaptation from start to end: check, extend, measure the original, train, and measure the result."""

import hashlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mmkit.adaptation import figures
from mmkit.adaptation.outcome import (
    CARD,
    RECORD,
    STATE,
    USUAL_ADD,
    Adaptation,
    AdaptOptions,
    Scores,
    model_label,
    read_adaptation,
)
from mmkit.adaptation.texts import keeps_other_text, korean_extension, read_texts, scored_text
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import count_chars, without_quotes
from mmkit.errors import InputError
from mmkit.findings import joined
from mmkit.i18n import msg
from mmkit.model.checkpoints import fetch_safetensors, guard_model, load_config, load_model, model_source
from mmkit.model.config import has_rows_for
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import check_extendable


def adapt(
    model: str,
    out: str | PathLike[str],
    corpus: Corpus,
    options: AdaptOptions,
    tokenizer: Tokenizer | None = None,
    *,
    force: bool = False,
    progress: Progress = silent,
) -> Adaptation:
    """Write to `out` the model with new Korean tokens: those of the extension `tokenizer`, or else learnt here.

    If `out` holds an earlier run on the same inputs, this one goes on from it until the minutes are spent in all.
    """
    if options.add is not None and tokenizer is not None:
        raise InputError("adaptation.add_and_tokenizer")
    output = guard_model(Path(out), "adaptation", model, (RECORD, CARD, STATE), (corpus, tokenizer), force)
    earlier = read_adaptation(output.path)
    progress(Step(msg("adaptation.stage_checking")))
    config = _causal_config(model)
    # These need torch, and loading the configuration has checked that it is installed.
    from mmkit.adaptation import hardware, scoring
    from mmkit.adaptation.training import Folder, Training

    machine = hardware.choose_hardware(config)
    hardware.check_memory(model, config, machine)
    base, extended = _tokenizers(model, config, tokenizer, options, corpus, progress)
    progress(Step(msg("adaptation.stage_loading")))
    network = _loaded(model, machine)
    inputs = _checksum(network, extended, corpus)
    if earlier and earlier.inputs != inputs:
        if not force:
            raise InputError("adaptation.other_inputs", path=output.path, model=earlier.model)
        earlier = None
    if earlier and earlier.is_done(options):
        return replace(earlier, findings=joined(figures.warnings(earlier)))
    version = earlier.format_version if earlier else Adaptation.format_version
    texts = read_texts(corpus, progress, version)
    scored = scored_text(texts.held_out.texts, scoring.context_tokens(network))

    def measure(which: str, network: Any, tokenizer: Tokenizer) -> Scores:
        step = Step(msg(f"adaptation.stage_measuring_{which}"))
        return scoring.all_scores(
            network, tokenizer, scored, options.prompt, corpus.seed, lambda: progress(step)
        )

    before = measure("original", network, base)
    adaptation = Adaptation(
        model=model_label(model),
        corpus=corpus.name,
        inputs=inputs,
        new_tokens=extended.vocab_size - base.vocab_size,
        minutes=max(options.minutes, earlier.minutes) if earlier and earlier.finished else options.minutes,
        device=machine.device,
        prompt=options.prompt,
        held_out_bytes=sum(len(piece.encode()) for piece in scored.korean),
        held_out_chars=count_chars(scored.korean) if version > 1 else None,
        seen_share=texts.seen_share(extended),
        hangul_share=texts.hangul_share(),
        keeps_other_text=keeps_other_text(extended, base),
        before=before,
        after=earlier.after if earlier else before,
        checkpoints=earlier.checkpoints if earlier else (),
        format_version=version,
    )
    folder = Folder(output, model, base, extended)
    if not earlier or earlier.checkpoints[-1].seconds < adaptation.minutes * 60:
        training = Training(adaptation, network, folder, scored, progress)
        adaptation = training.run(texts.training.texts, machine.batch_windows, corpus.seed)
        del training
    del network  # a GPU need not hold both models

    # What is reported is measured on the files that were written, loaded as anyone would load them.
    after = measure("adapted", _loaded(str(output.path), machine), load_tokenizer(output.path))
    if not corpus.is_built_in:  # the model card is made to be published
        after = replace(after, continuation=without_quotes(after.continuation or "", texts.training.texts))
    adaptation = replace(adaptation, after=after, finished=True)
    folder.save_record(adaptation)
    findings = joined(texts.training.findings, output.findings, figures.warnings(adaptation))
    return replace(adaptation, findings=findings)


def _causal_config(model: str) -> Any:
    """The model's configuration, if it is one that can be adapted."""
    config = load_config(model)
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING  # load_config has checked that it is installed

    causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    # BERT and its kin have a causal class too, but their weights were not trained for it.
    if causal is None or causal.__name__ not in (config.architectures or [causal.__name__]):
        raise InputError(
            "adaptation.not_causal", model=model, kind=(config.architectures or [config.model_type])[0]
        )
    if getattr(config, "quantization_config", None):
        raise InputError("adaptation.quantised", model=model)
    return config


def _tokenizers(
    model: str,
    config: Any,
    given: Tokenizer | None,
    options: AdaptOptions,
    corpus: Corpus,
    progress: Progress,
) -> tuple[Tokenizer, Tokenizer]:
    """The model's own tokenizer and its extension. What can be refused is refused before the corpus is read."""
    from mmkit.model.grow import old_ids_of_new_tokens

    base = load_tokenizer(
        Path(model_source(model)) if user_path(model).is_dir() else model, progress=progress
    )
    if given is None:
        check_extendable(base)
    if not has_rows_for(rows := config.get_text_config().vocab_size, base.vocab_size):
        raise InputError("adaptation.other_tokenizer", model=model, rows=rows, size=base.vocab_size)
    if given is not None:
        old_ids_of_new_tokens(given, base)  # this refuses a tokenizer that is no extension of the model's
    progress(Step(msg("adaptation.stage_loading")))
    fetch_safetensors(model)
    add = USUAL_ADD if options.add is None else options.add
    return base, given or korean_extension(base, add, corpus, progress)


def _loaded(model: str, machine: Any) -> Any:
    return load_model(model, causal=True, dtype=machine.dtype).to(machine.device)


def _checksum(network: Any, tokenizer: Tokenizer, corpus: Corpus) -> str:
    """A checksum of everything that decides what is learnt. A few values of each weight tell models apart."""
    weights = [weight.flatten()[:64].tolist() for weight in network.parameters()]
    text = corpus.fingerprint("train"), corpus.fingerprint("val")
    inputs = (
        repr((weights, tokenizer.sha256, text, corpus.seed)) + " with personal data" * corpus.keep_personal
    )
    return hashlib.sha256(inputs.encode()).hexdigest()
