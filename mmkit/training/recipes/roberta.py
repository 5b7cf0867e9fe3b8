"""RoBERTa's recipe: byte-level BPE between <s> and </s>, also as vocab.json and merges.txt."""

import json
from dataclasses import replace

from tokenizers import processors

from mmkit.training.recipes import minimind
from mmkit.training.recipes.request import Request, Trained

MAX_LENGTH = 512


def train(request: Request) -> Trained:
    trained = minimind.train(request)
    backend, sep, cls = trained.backend, request.added.role("sep"), request.added.role("cls")
    backend.post_processor = processors.RobertaProcessing(sep, cls, trim_offsets=True, add_prefix_space=False)
    model = json.loads(backend.to_str())["model"]
    merges = ["#version: 0.2", *map(" ".join, model["merges"])]
    return replace(
        trained,
        config={
            "model_max_length": MAX_LENGTH,
            "add_prefix_space": False,
            "trim_offsets": True,
            "model_input_names": ["input_ids", "attention_mask"],
        },
        extra_files={
            "vocab.json": json.dumps(model["vocab"], ensure_ascii=False, separators=(",", ":")).encode(),
            "merges.txt": "".join(f"{line}\n" for line in merges).encode(),
        },
    )
