"""What is measured on a model's files, in the same way for the original and the trimmed one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from time import perf_counter, process_time
from typing import Any

import psutil
import torch
from torch import Tensor

from mmkit.model.checkpoints import load_model, weight_files
from mmkit.model.inference import best_device
from mmkit.model.tables import embedding_parameters
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces
from mmkit.trimming.outcome import Agreement, ModelFigures, TextKind

_RUN_TOKENS = 2000  # of each kind of text; a CPU takes some seconds for them
_SHORTEST_SECONDS = 0.001  # Windows counts CPU time in steps, so a tiny model may seem to take none.
_MAX_CHARS = 200  # of one text; at three tokens a character, most models' contexts hold this
# A text's mean vector, or else the likeliest next token by the number of bytes that were read.
_Output = Tensor | dict[int, str]


@dataclass(frozen=True, eq=False)
class ModelRun:
    figures: ModelFigures
    outputs: dict[TextKind, list[_Output]]
    kind: Agreement


def texts_to_run(tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    """As many of the texts as fit the budget, at even steps."""
    short = [text[:_MAX_CHARS] for text in texts]
    short = [text for text, ids in zip(short, tokenizer.encode_batch(short), strict=True) if ids]
    return short[:: max(tokenizer.count_tokens(short) // _RUN_TOKENS, 1)]


def run_model(
    ref: str,
    tokenizer: Tokenizer,
    counted: dict[TextKind, list[str]],
    run: dict[TextKind, list[str]],
    tick: Callable[[], None],
) -> ModelRun:
    model, device = load_model(ref), best_device()
    parameters, embedding = model.num_parameters(), embedding_parameters(model)
    # Half precision is slow on many CPUs, and its rounding would count as disagreement.
    if device == "cpu" and 8 * parameters < psutil.virtual_memory().available:
        model = model.float()
    model = model.to(device)
    kind: Agreement = "next_token" if _is_decoder(model) else "cosine"
    # The models run one after the other, so by the wall clock other programs would decide which is faster.
    clock = process_time if device == "cpu" else perf_counter
    seconds, outputs = 0.0, {name: list[_Output]() for name in run}
    _output(model, tokenizer, "a", kind)  # The first call is slower.
    for name, texts in run.items():
        for text in texts:
            started = clock()
            outputs[name].append(_output(model, tokenizer, text, kind))
            seconds += clock() - started
            tick()
    figures = ModelFigures(
        vocab_size=tokenizer.vocab_size,
        parameters=parameters,
        embedding_parameters=embedding,
        embedding_share=embedding / parameters,
        file_bytes=sum(file.stat().st_size for file in weight_files(ref)),
        tokens={name: tokenizer.count_tokens(texts) for name, texts in counted.items()},
        chars_per_second=sum(len(text) for texts in run.values() for text in texts)
        / max(seconds, _SHORTEST_SECONDS),
    )
    return ModelRun(figures, outputs, kind)


def agreement(before: ModelRun, after: ModelRun) -> dict[TextKind, float]:
    """The mean cosine, or the share of places where both models read up to and then predict the same token."""

    def scores(old: _Output, new: _Output) -> list[float]:
        if isinstance(old, dict) and isinstance(new, dict):
            return [float(old[place] == new[place]) for place in old.keys() & new.keys()]
        return [torch.cosine_similarity(torch.as_tensor(old), torch.as_tensor(new), 0).item()]

    found = {
        name: [score for pair in zip(outputs, after.outputs[name], strict=True) for score in scores(*pair)]
        for name, outputs in before.outputs.items()
    }
    return {name: sum(each) / len(each) for name, each in found.items() if each}


def _is_decoder(model: Any) -> bool:
    return model.can_generate() and not model.config.is_encoder_decoder


@torch.no_grad()
def _output(model: Any, tokenizer: Tokenizer, text: str, kind: Agreement) -> _Output:
    # RoBERTa has two positions fewer than its config says.
    context = (getattr(model.config.get_text_config(), "max_position_embeddings", None) or 1024) - 2
    ids = tokenizer.backend.encode(text).ids[:context]
    inputs, table = torch.tensor([ids], device=model.device), pieces(tokenizer)
    if kind == "cosine":
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
        return encoder(input_ids=inputs)[0][0].float().mean(0).cpu()
    likeliest = model(input_ids=inputs).logits[0].argmax(1).tolist()
    return dict(zip(accumulate(len(table[id_]) for id_ in ids), map(table.stored, likeliest), strict=True))
