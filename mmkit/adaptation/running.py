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
    Checkpoint,
    Scores,
    read_adaptation,
)
from mmkit.adaptation.texts import keeps_other_text, korean_extension, read_texts
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import count_chars, without_quotes
from mmkit.errors import InputError
from mmkit.findings import joined
from mmkit.i18n import msg
from mmkit.model.checkpoints import (
    choices_checksum,
    fetch_safetensors,
    guard_model,
    load_config,
    load_model,
    model_label,
    own_tokenizer,
)
from mmkit.progress import Progress, Step, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import read_record
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import check_extendable
from mmkit.trimming.planning import plan_trim
from mmkit.trimming.running import remove_rows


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
    if options.swap and tokenizer is not None:
        raise InputError("adaptation.swap_and_tokenizer")
    output = guard_model(Path(out), "adaptation", model, (RECORD, CARD, STATE), (corpus, tokenizer), force)
    earlier = read_adaptation(output.path)
    progress(Step(msg("adaptation.stage_checking")))
    config = _causal_config(model)
    # These need torch, and loading the configuration has checked that it is installed.
    from mmkit.adaptation import hardware, scoring
    from mmkit.adaptation.training import Control, Folder, Training
    from mmkit.model.grow import grow_for

    machine = hardware.choose_hardware(config)
    hardware.check_memory(model, config, machine)
    base, extended = _tokenizers(model, config, tokenizer, options, corpus, progress)
    added, swap = extended.vocab_size - base.vocab_size, None
    if options.swap:
        swap = plan_trim(model, corpus, base.vocab_size - added, progress)
        extended = korean_extension(swap.trimmed, added, corpus, progress)
    kept = swap.trimmed if swap else base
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
    texts = read_texts(corpus, extended, scoring.context_tokens(network), progress, version)

    def tick(which: str) -> scoring.Tick:
        return lambda: progress(Step(msg(f"adaptation.stage_measuring_{which}")))

    def measure(which: str, network: Any, tokenizer: Tokenizer) -> Scores:
        scores = scoring.all_scores(
            network, tokenizer, texts.report, options.prompt, corpus.seed, tick(which)
        )
        if which == "original" or corpus.is_built_in:
            return scores
        # The model card is made to be published.
        return replace(scores, continuation=without_quotes(scores.continuation or "", texts.training.texts))

    start = scoring.choice_scores(network, base, texts.choice, tick("original"))
    adaptation = Adaptation(
        model=model_label(model),
        corpus=corpus.name,
        inputs=inputs,
        new_tokens=extended.vocab_size - kept.vocab_size,
        minutes=max(options.minutes, earlier.minutes) if earlier and earlier.finished else options.minutes,
        device=machine.device,
        prompt=options.prompt,
        held_out_bytes=len("".join(texts.report.korean).encode()),
        held_out_chars=count_chars(texts.report.korean) if version > 1 else None,
        seen_share=texts.seen.share_of(texts.held_out.records),
        hangul_share=texts.hangul_share(),
        keeps_other_text=keeps_other_text(extended, kept),
        before=start,
        after=start,
        checkpoints=earlier.checkpoints if earlier else (),
        format_version=version,
        start=Checkpoint(0, 0, start.korean_bits_per_byte, start.english_bits_per_byte),
        other_kind=texts.other_kind,
        other_chars=count_chars(texts.report.other_korean),
        swapped=options.swap,
        choices=_choices(model, corpus, options, tokenizer),
    )
    folder = Folder(output, model, kept, extended, swap)
    untrained = replace(adaptation, checkpoints=())
    if earlier:
        tokens, best = extended.count_tokens(texts.choice.korean), adaptation.best
        so_far = Scores(
            tokens, best.korean_bits_per_byte, best.english_bits_per_byte, earlier.after.parameters
        )
        adaptation = replace(adaptation, after=so_far)
    if earlier and earlier.checkpoints[-1].seconds >= adaptation.minutes * 60:
        adaptation = replace(adaptation, control=earlier.control, control_share=earlier.control_share)
    else:
        if swap:
            remove_rows(network, swap)
        training = Training(adaptation, network, folder, texts.choice, progress)
        adaptation = training.run(texts.training.texts, machine.batch_windows, corpus.seed)
        del training
    del network  # a GPU need not hold two models

    # What is reported is measured on the files that were written, loaded as anyone would load them.
    before = measure("original", _loaded(model, machine), base)
    after = measure("adapted", _loaded(str(output.path), machine), load_tokenizer(output.path))
    adaptation = replace(adaptation, before=before, after=after, finished=True)
    folder.save_record(adaptation)
    if options.control and not adaptation.has_fair_control:
        control = Control(output, model, base, base)
        training = Training(untrained, _loaded(model, machine), control, texts.choice, _as_control(progress))
        training.run(texts.training.texts, machine.batch_windows, corpus.seed)
        share = training.tokens / adaptation.checkpoints[-1].tokens
        del training
        control.best.apply_to(network := grow_for(_loaded(model, machine), base, base))
        adaptation = replace(adaptation, control=measure("control", network, base), control_share=share)
        folder.save_record(adaptation)
    findings = joined(
        texts.training.findings, swap.findings if swap else (), output.findings, figures.warnings(adaptation)
    )
    return replace(adaptation, findings=findings)


def was_chosen(
    run: Adaptation,
    folder: Path,
    model: str,
    corpus: Corpus,
    options: AdaptOptions,
    tokenizer: Tokenizer | None,
) -> bool:
    """Whether these choices made the run in `folder`. A record of an earlier release has only names to go by."""
    if run.choices:
        return run.choices == _choices(model, corpus, options, tokenizer)
    if (run.model, run.corpus, run.swapped) != (model_label(model), corpus.name, options.swap):
        return False
    return (
        read_record(folder).get("sha256") == tokenizer.sha256 if tokenizer else run.new_tokens == options.add
    )


def _choices(model: str, corpus: Corpus, options: AdaptOptions, tokenizer: Tokenizer | None) -> str:
    tokens = tokenizer.sha256 if tokenizer else options.add or USUAL_ADD
    return choices_checksum(model, corpus, tokens, options.swap)


def _as_control(progress: Progress) -> Progress:
    """The control's steps are named as such, and its checkpoints are not drawn as the adapted model's."""
    return lambda step: progress(
        replace(step, stage=msg("adaptation.stage_control", stage=step.stage), detail=None)
    )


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
    from mmkit.model.grow import covers, old_ids_of_new_tokens

    base = own_tokenizer(model, progress)
    if given is None:
        check_extendable(base)
    if not covers(rows := config.get_text_config().vocab_size, base, base.vocab_size):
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
