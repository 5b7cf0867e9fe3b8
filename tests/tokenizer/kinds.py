"""One small tokenizer of each kind that is met in the wild, trained on a few lines."""

from functools import cache

import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors, trainers

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer

LINES = [
    "안녕하세요 오늘은 날씨가 좋습니다.",
    "한국어 공부를 합니다 ㅋㅋ",
    "the cat sat on the mat",
    "안녕 the  end\n",
] * 3
BYTES = pre_tokenizers.ByteLevel.alphabet()
QUIET = {"show_progress": False, "special_tokens": ["<unk>", "<s>"]}


def _made(model, trainer=None, **steps):
    backend = tokenizers.Tokenizer(model)
    for name, step in steps.items():
        setattr(backend, name, step)
    if trainer:
        backend.train_from_iterator(LINES, trainer)
    return backend


def _byte_level(model, trainer, *, use_regex=True, add_prefix_space=False, **steps):
    cutter = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space, use_regex=use_regex)
    trainer = trainer(vocab_size=330, initial_alphabet=BYTES, **QUIET)
    return _made(model, trainer, pre_tokenizer=cutter, decoder=decoders.ByteLevel(), **steps)


def _byte_fallback():
    pieces = [
        "<unk>",
        "<s>",
        *(f"<0x{byte:02X}>" for byte in range(256)),
        "▁",
        "안",
        "녕",
        "a",
        "▁안",
        "▁안녕",
    ]
    vocab = {piece: id_ for id_, piece in enumerate(pieces)}
    backend = _made(
        models.BPE(vocab, [("▁", "안"), ("▁안", "녕")], unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        normalizer=normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        decoder=decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        ),
    )
    backend.add_special_tokens(["<unk>", AddedToken("<s>", normalized=False)])
    return backend


def _wordpiece(*, lowercase):
    return _made(
        models.WordPiece(unk_token="<unk>"),
        trainers.WordPieceTrainer(vocab_size=200, **QUIET),
        normalizer=normalizers.BertNormalizer(lowercase=lowercase),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        decoder=decoders.WordPiece(),
    )


def _added():
    backend = _byte_level(models.BPE(), trainers.BpeTrainer)
    backend.add_tokens(["3·1", "사람", AddedToken("<m>", lstrip=True, rstrip=True)])
    return backend


_BUILDERS = {
    "across-spaces": lambda: _byte_level(models.BPE(), trainers.BpeTrainer, use_regex=False),
    "byte-unigram": lambda: _byte_level(models.Unigram(), trainers.UnigramTrainer, use_regex=False),
    "prefix-space": lambda: _byte_level(models.BPE(), trainers.BpeTrainer, add_prefix_space=True),
    "roberta": lambda: _byte_level(
        models.BPE(),
        trainers.BpeTrainer,
        normalizer=normalizers.NFKC(),
        post_processor=processors.RobertaProcessing(("<s>", 1), ("<s>", 1), add_prefix_space=False),
    ),
    "stripping": lambda: _byte_level(
        models.BPE(),
        trainers.BpeTrainer,
        normalizer=normalizers.Sequence([normalizers.Strip(), normalizers.Replace(Regex("[0-9]"), "")]),
    ),
    "added": _added,
    "byte-fallback": _byte_fallback,
    "wordpiece": lambda: _wordpiece(lowercase=False),
    "uncased": lambda: _wordpiece(lowercase=True),
    "metaspace": lambda: _made(
        models.Unigram(),
        trainers.UnigramTrainer(vocab_size=80, unk_token="<unk>", **QUIET),
        normalizer=normalizers.NFKC(),
        pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
        decoder=decoders.Metaspace(),
    ),
    "word-ends": lambda: _made(
        models.BPE(end_of_word_suffix="</w>"),
        trainers.BpeTrainer(vocab_size=150, end_of_word_suffix="</w>", **QUIET),
        pre_tokenizer=pre_tokenizers.WhitespaceSplit(),
        decoder=decoders.BPEDecoder(),
    ),
    "prefixed-bpe": lambda: _made(
        models.BPE(unk_token="<unk>", continuing_subword_prefix="##"),
        trainers.BpeTrainer(vocab_size=150, continuing_subword_prefix="##", **QUIET),
        pre_tokenizer=pre_tokenizers.WhitespaceSplit(),
        decoder=decoders.WordPiece(),
    ),
    "words": lambda: _made(
        models.WordLevel(unk_token="<unk>"),
        trainers.WordLevelTrainer(**QUIET),
        pre_tokenizer=pre_tokenizers.Whitespace(),
    ),
}
KINDS = ("bytes", "sample-1024", *_BUILDERS)
LOSSLESS_KINDS = ("bytes", "sample-1024", "across-spaces", "byte-unigram")


@cache
def kind(name):
    return Tokenizer(name, _BUILDERS[name]().to_str()) if name in _BUILDERS else load_tokenizer(name)
