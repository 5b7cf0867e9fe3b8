"""The lab as students do it, with plain `tokenizers` and none of our code."""

import json
import zipfile
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

EXAMPLE = Path(__file__).resolve().parents[2] / "artifacts" / "example"
SPECIAL = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
CHAT = "<|im_start|>user\n안녕<|im_end|>\n"
TITLES = ("빌려 온 토크나이저", "우리 토크나이저", "어휘 크기와 임베딩")
# Vocabulary, hidden size, layers, heads, key-value heads, head size and feed-forward size.
SHAPES = {
    "minimind3": (6400, 768, 8, 8, 4, 96, 2432),
    "ours": (1024, 128, 4, 4, 2, 32, 448),
    "ours_vocab6400": (6400, 128, 4, 4, 2, 32, 448),
}


def records(path):
    with path.open(encoding="utf-8") as lines:
        return tuple(json.loads(line)["text"] for line in lines)


TRAIN, VAL = records(EXAMPLE / "data/pretrain.jsonl"), records(EXAMPLE / "data/pretrain_val.jsonl")


def trained(texts=TRAIN, size=1024, special=SPECIAL, alphabet=True, prefix_space=False):
    return _trained(texts, size, special, alphabet, prefix_space)  # one key, however the caller spells it


@cache
def _trained(texts, size, special, alphabet, prefix_space):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=prefix_space)
    tokenizer.decoder = decoders.ByteLevel()
    options = {
        "special_tokens": [*special],
        "initial_alphabet": pre_tokenizers.ByteLevel.alphabet() * alphabet,
    }
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=size, show_progress=False, **options))
    return tokenizer


def smaller(tokenizer, size):
    """A smaller BPE stops earlier on the same merges. A test holds this to real trainings."""
    spec = json.loads(tokenizer.to_str())
    model = spec["model"]
    model["vocab"] = {token: id_ for token, id_ in model["vocab"].items() if id_ < size}
    model["merges"] = [pair for pair in model["merges"] if "".join(pair) in model["vocab"]]
    return Tokenizer.from_str(json.dumps(spec))


def figures(tokenizer, texts=VAL):
    tokens, joined = (
        sum(map(len, tokenizer.encode_batch_fast(texts, add_special_tokens=False))),
        "".join(texts),
    )
    return {
        "tokens": tokens,
        "chars_per_token": len(joined) / tokens,
        "bytes_per_token": len(joined.encode()) / tokens,
    }


def counts(shape, *, embeddings=1):
    vocabulary, hidden, layers, heads, kv_heads, head, feed_forward = shape
    layer = 2 * hidden * head * (heads + kv_heads) + 2 * head + 3 * hidden * feed_forward + 2 * hidden
    total = embeddings * vocabulary * hidden + layers * layer + hidden
    return {"embedding": vocabulary * hidden, "total": total, "share": vocabulary * hidden / total}


def report(*bodies, titles=TITLES):
    sections = zip(titles, (*bodies, "어휘가 크면 임베딩도 커진다."), strict=False)
    return "# 보고서\n\n" + "".join(f"## {title}\n\n{body}\n\n" for title, body in sections)


def solve(borrowed_folder, train=TRAIN, val=VAL, shapes=SHAPES, **training):
    """The eight files by name: text, or a value to write as JSON."""
    borrowed = Tokenizer.from_file(str(borrowed_folder / "tokenizer.json"))
    config = json.loads((borrowed_folder / "tokenizer_config.json").read_bytes())
    roles = {role: config.get(f"{role}_token") for role in ("bos", "eos", "pad")}
    ids = {f"{role}_id": token and borrowed.token_to_id(token) for role, token in roles.items()}
    own = trained(train, **training)
    theirs, ours = figures(borrowed, val), figures(own, val)
    sweep = {size: figures(smaller(own, size), val)["chars_per_token"] for size in (384, 512)}
    return {
        "minimind_vocab.json": {"vocab_size": borrowed.get_vocab_size(), **roles, **ids},
        "borrowed.json": theirs,
        "tokenizer.json": own.to_str(),
        "chat_ids.json": {"text": CHAT, "ids": own.encode(CHAT).ids},
        "own.json": ours,
        "sweep.json": sweep | {1024: ours["chars_per_token"]},
        "embed_share.json": {name: counts(shape) for name, shape in shapes.items()},
        "report.md": report(*(f"토큰당 {side['chars_per_token']:.4f}글자다." for side in (theirs, ours))),
    }


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)).encode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(path, files, *, names_in=None):
    """With `names_in`, the names are in that encoding and not marked as UTF-8, as Windows and macOS zip them."""

    class Entry(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(names_in), self.flag_bits

    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(Entry(name) if names_in else name, as_bytes(content), zipfile.ZIP_DEFLATED, 1)
    return path


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def example_data():
    return {f"data/{path.name}": path.read_bytes() for path in EXAMPLE.glob("data/*.jsonl")}
