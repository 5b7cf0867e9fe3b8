"""The rank files of known publishers, by SHA-256, with what each publisher's own code adds to the ranks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from mmkit import limits
from mmkit.store.pinned import PinnedFile


@dataclass(frozen=True)
class Sidecar:
    """What a rank file does not say. For a file that we wrote, it stands in NAME.tiktoken.json."""

    pattern: str
    special_tokens: dict[str, Annotated[int, Field(strict=True, ge=0, lt=limits.MAX_VOCAB_SIZE)]] = field(
        default_factory=dict
    )
    tokenizer_config: dict[str, Any] = field(default_factory=dict)


def _download(name: str, size_bytes: int, sha256: str) -> PinnedFile:
    file = f"{name}_base.tiktoken"
    url = f"https://openaipublic.blob.core.windows.net/encodings/{file}"
    return PinnedFile("openai/tiktoken", "", file, size_bytes, sha256, url)


def _from(first_id: int, *groups: str | Iterable[str]) -> dict[str, int]:
    """Tokens of the form <|name|> with consecutive ids. A group is several names, or a text that lists them."""
    names = (name for group in groups for name in (group.split() if isinstance(group, str) else group))
    return {f"<|{name}|>": id_ for id_, name in enumerate(names, first_id)}


def _reserved(start: int, end: int, kind: str = "") -> list[str]:
    return [f"{kind}reserved_special_token_{number}" for number in range(start, end)]


def _llama_roles(pad: str) -> dict[str, Any]:
    roles = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>", "pad_token": f"<|{pad}|>"}
    return roles | {"add_bos_token": True}


_LLAMA3 = _from(
    128_000,
    "begin_of_text end_of_text",
    _reserved(0, 2),
    "finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id python_tag image",
    _reserved(2, 246),
)
_LLAMA4 = _from(
    200_000,
    "begin_of_text end_of_text fim_prefix fim_middle fim_suffix header_start header_end eom eot step",
    _reserved(0, 6, "text_post_train_"),
    "python_start python_end finetune_right_pad",
    _reserved(8, 69, "text_post_train_"),
    "image_start image_end",
    _reserved(0, 2, "vision_"),
    "tile_x_separator tile_y_separator",
    _reserved(2, 6, "vision_"),
    "image vision_reserved_special_token_6 patch",
    _reserved(7, 1048, "vision_"),
    _reserved(0, 8, "reasoning_"),
    "reasoning_thinking_start reasoning_thinking_end",
    _reserved(0, 904),
)
_QWEN = _from(151_643, "endoftext im_start im_end", (f"extra_{number}" for number in range(205)))
# These are Whisper's default 99 languages. Its large-v3 has one more, which the rank file does not show.
_WHISPER = _from(
    50_257,
    "endoftext startoftranscript",
    "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr",
    "bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn",
    "yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su",
    "translate transcribe startoflm startofprev nospeech notimestamps",
    (f"{step / 50:.2f}" for step in range(1501)),
)
_GPT2 = Sidecar("gpt2", _from(50_256, "endoftext"))

# The encodings that load by name.
DOWNLOADS = {
    "o200k": _download(
        "o200k", 3_613_922, "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
    ),
    "cl100k": _download(
        "cl100k", 1_681_126, "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
    ),
}
KNOWN_ENCODINGS = {
    DOWNLOADS["o200k"].sha256: Sidecar("o200k", _from(199_999, "endoftext") | _from(200_018, "endofprompt")),
    DOWNLOADS["cl100k"].sha256: Sidecar(
        "cl100k", _from(100_257, "endoftext fim_prefix fim_middle fim_suffix") | _from(100_276, "endofprompt")
    ),
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": _GPT2,  # r50k
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": _GPT2,  # p50k
    "b34b360dbb493e781e479794586d661700670d65564001f23024971d1f2fa126": Sidecar("gpt2", _WHISPER),
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": Sidecar("qwen2", _QWEN),
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": Sidecar(
        "llama3", _LLAMA3, _llama_roles("finetune_right_pad_id")
    ),
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": Sidecar(
        "o200k", _LLAMA4, _llama_roles("finetune_right_pad")
    ),
}
