"""What transformers 5 saved is written again so that 4.57, MiniMind's version, loads it to the same ids."""

import json
import os
import sys

from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.test_installing import MINIMINDS, WITHOUT_TORCH, run
from tests.tokenizer.formats.test_config import CONFIG, JSON, PAIR
from tests.tokenizer.formats.test_sentencepiece_model import trained
from tests.tokenizer.oracles import auto, write

TEXTS = ["안녕하세요 hello 12345", " 앞 공백  둘", "<s>가 나</s> 다<x> 라<img>마"]
ROLES = {"bos_token": "<s>", "eos_token": "</s>", "additional_special_tokens": ["<x>"]}
IMAGE = {"extra_special_tokens": {"image_token": "<img>"}}


def test_both_versions_give_our_ids(shared_data, tmp_path):
    llama = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, **ROLES}
    sources = {
        "plain": JSON | {CONFIG: {"tokenizer_class": "PreTrainedTokenizerFast", **ROLES}},
        "qwen": PAIR | {CONFIG: {"tokenizer_class": "Qwen2Tokenizer", **ROLES}},
        "llama": {"tokenizer.model": trained("llama"), CONFIG: llama},
        "gemma": {
            "tokenizer.model": trained("gemma"),
            CONFIG: llama | IMAGE | {"tokenizer_class": "GemmaTokenizer"},
        },
    }
    for name, files in sources.items():
        auto(write(tmp_path / "source" / name, files)).save_pretrained(tmp_path / "five" / name)
    write(tmp_path / "five" / "bos-only-in-config", JSON | {CONFIG: llama})
    ours = {folder.name: load_tokenizer(folder) for folder in (tmp_path / "five").iterdir()}
    right = {
        name: [each.ids for each in tokenizer.backend.encode_batch(TEXTS)] for name, tokenizer in ours.items()
    }
    assert right["bos-only-in-config"][0][0] == ours["bos-only-in-config"].role_id("bos")
    assert {
        name: auto(save_tokenizer(ours[name], tmp_path / name))(TEXTS)["input_ids"] for name in ours
    } == right

    uv = (sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", sys.executable)
    run(
        *uv, "--no-deps", "--target", tmp_path / "old", *(f"{name}=={pin}" for name, pin in MINIMINDS.items())
    )
    code = f"""{WITHOUT_TORCH}
import json, transformers
assert transformers.__version__ == {MINIMINDS["transformers"]!r}
print(json.dumps({{n: transformers.AutoTokenizer.from_pretrained(n)({TEXTS!a})["input_ids"] for n in {list(ours)}}}))"""
    printed = run(
        sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "old")}
    )
    assert json.loads(printed) == right
