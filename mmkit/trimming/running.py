"""One trim from start to end: plan, remove the rows, write the folder, and measure both models' files."""

import re
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import sample_passages
from mmkit.errors import InputError
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.languages.parallel_text import ENGLISH, KOREAN, usual_text
from mmkit.model.checkpoints import (
    choices_checksum,
    guard_model,
    load_model,
    model_label,
    save_model,
    weight_files,
)
from mmkit.progress import Progress, Step, silent
from mmkit.store.atomic import json_bytes
from mmkit.tokenizer.load import load_tokenizer
from mmkit.trimming.outcome import RECORD, TextKind, Trimming, warnings
from mmkit.trimming.planning import TrimPlan, plan_trim
from mmkit.trimming.renumbering import follow_config_ids

_HELD_OUT_BYTES = 300_000
_UNUSED_HEAD = re.compile(r"(\w+\.)?(pooler\.dense|seq_relationship)\.(weight|bias)")


def trim(
    model: str,
    out: str | PathLike[str],
    corpus: Corpus,
    size: int | None = None,
    *,
    force: bool = False,
    progress: Progress = silent,
    planned: Callable[[Findings], None] | None = None,
) -> Trimming:
    """Write to `out` the model with `size` tokens, or else with those that the corpus and its languages need.

    What is known before any weight is loaded is given to `planned`, and from then on is each step's `detail`.
    """
    output = guard_model(Path(out), "model", model, [RECORD], [corpus], force)
    plan = plan_trim(model, corpus, size, progress)
    output.check([*plan.files, *plan.trimmed.extra_files])
    if planned:
        planned(plan.findings)

    def stage(name: str) -> Callable[[], None]:
        progress(step := Step(msg(f"trimming.stage_{name}"), detail={"findings": plan.findings}))
        return lambda: progress(step)

    # These need torch, and the plan has checked that it is installed.
    from mmkit.model.inference import best_device
    from mmkit.trimming import measuring

    parallel = usual_text(progress=progress)
    counted: dict[TextKind, list[str]] = {
        "own": sample_passages(corpus, "val", _HELD_OUT_BYTES, progress).texts,
        "korean": parallel.sentences[KOREAN],
        "english": parallel.sentences[ENGLISH],
    }
    run = {kind: measuring.texts_to_run(plan.base, texts) for kind, texts in counted.items()}
    try:
        before = measuring.run_model(model, plan.base, counted, run, stage("measuring_original"))
    except (TypeError, ValueError, AttributeError) as error:  # as from a model that needs sound or a picture
        raise InputError("trimming.not_text", model=model, cause=str(error).strip().split("\n")[0]) from error
    stage("writing")
    # An earlier record goes with the weights that it describes, so its permissions are noted for the new one.
    record = output.path / RECORD
    mode = record.stat().st_mode if record.exists() else None
    save_model(
        _with_unused_heads(remove_rows(load_model(model), plan), model), plan.trimmed, output, plan.files
    )
    written = load_tokenizer(output.path)
    after = measuring.run_model(str(output.path), written, counted, run, stage("measuring_trimmed"))
    trimming = Trimming(
        model=model_label(model),
        corpus=corpus.name,
        choices=choices_checksum(model, corpus, size),
        requested_size=size,
        before=before.figures,
        after=after.figures,
        agreement=measuring.agreement(before, after),
        agreement_kind=before.kind,
        parallel_text=parallel.name,
        device=best_device(),
    )
    output.write({RECORD: json_bytes(trimming.as_json())}, partial=True)
    if mode:
        record.chmod(mode)
    return replace(trimming, findings=joined(plan.findings, output.findings, warnings(trimming)))


def remove_rows(model: Any, plan: TrimPlan) -> Any:
    """Leave the model, in place, with the rows of the tokens that are kept, and their new ids in its settings."""
    from mmkit.model.tables import change_rows, embeddings

    change_rows(model, lambda table: table[[old for old in plan.order if old < len(table)]])
    new_id = {old: new for new, old in enumerate(plan.order)}
    for config in filter(None, (model.config, getattr(model, "generation_config", None))):
        follow_config_ids(config, new_id.get)
    for layer in set(embeddings(model)):
        layer.padding_idx = None if layer.padding_idx is None else new_id.get(layer.padding_idx)
    return model


def _with_unused_heads(model: Any, ref: str) -> Any:
    """The model, only to be saved, with the weights that its files hold for other classes.

    A published BERT is loaded as a masked language model, which has no pooler, but AutoModel reads that pooler.
    """
    from safetensors import safe_open
    from torch import nn

    for file in weight_files(ref):
        with safe_open(file, "pt") as stored:
            for name in filter(_UNUSED_HEAD.fullmatch, stored.keys()):
                if not any(known.endswith(name) or name.endswith(known) for known in model.state_dict()):
                    *path, last = name.split(".")
                    owner = model
                    for part in path:
                        if getattr(owner, part, None) is None:
                            setattr(owner, part, nn.Module())
                        owner = getattr(owner, part)
                    owner.register_buffer(last, stored.get_tensor(name))
    return model
