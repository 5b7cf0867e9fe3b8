"""Tiny models with random weights, whose tokenizers know Korean, English, Russian and Greek."""

import json

import pytest
import tokenizers
from tokenizers import decoders, models, pre_tokenizers, processors, trainers

import mmkit
from mmkit.languages.parallel_text import ENGLISH, KOREAN, built_in_pairs
from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE
from tests.model.conftest import one_thread  # noqa: F401

KO, EN = (built_in_pairs().sentences[language] for language in (KOREAN, ENGLISH))
FOREIGN = [
    "Сегодня хорошая погода, и мы долго гуляем по большому городу.",
    "Завтра утром поезд отправляется на север через высокие горы.",
    "Σήμερα ο καιρός είναι καλός και περπατάμε στην παλιά πόλη.",
]
TEXT = [*KO[:30], *EN[:30], *FOREIGN * 20]
SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def write_tokenizer(folder, kind):
    """Each has special tokens after its ordinary ones, whose ids a trim must change."""
    config = {"unk_token": "<unk>"}
    if kind == "bpe":
        backend = tokenizers.Tokenizer(models.BPE())
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
        config = {"chat_template": CHATML_TEMPLATE}
    elif kind == "unigram":
        backend = tokenizers.Tokenizer(models.Unigram())
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.UnigramTrainer(vocab_size=700, special_tokens=["<unk>"], unk_token="<unk>")
    else:
        backend = tokenizers.Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(vocab_size=1100, special_tokens=["<unk>"])
    trainer.show_progress = False
    backend.train_from_iterator(TEXT, trainer)
    ends = ["<|im_start|>", "<|im_end|>"]
    backend.add_special_tokens([*ends, "<pad>"])
    backend.post_processor = processors.TemplateProcessing(
        "<|im_start|> $A <|im_end|>", special_tokens=[(token, backend.token_to_id(token)) for token in ends]
    )
    config |= {"bos_token": ends[0], "eos_token": ends[1], "pad_token": "<pad>"}
    config["added_tokens_decoder"] = {
        id_: {"content": token.content, "special": True, "normalized": False}
        for id_, token in backend.get_added_tokens_decoder().items()
    }
    folder.mkdir(parents=True)
    backend.save(str(folder / "tokenizer.json"))
    config["tokenizer_class"] = "PreTrainedTokenizerFast"
    (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")
    return mmkit.load_tokenizer(folder)


def write_model(folder, kind="bpe", family="Llama", head="CausalLM", **settings):
    import torch
    import transformers

    tokenizer = write_tokenizer(folder, kind)
    ids = {f"{role}_token_id": tokenizer.role_id(role) for role in ("bos", "eos", "pad")}
    shape = SHAPE
    if family == "T5":
        shape = {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_layers": 1, "num_heads": 2}
        ids["decoder_start_token_id"] = ids["pad_token_id"]
    config = getattr(transformers, f"{family}Config")(
        vocab_size=tokenizer.vocab_size + 5, **shape, **ids, **settings
    )
    torch.manual_seed(0)
    model = getattr(transformers, f"{family}For{head}" if head else f"{family}Model")(config)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setattr("mmkit.trimming.running.usual_text", lambda progress: built_in_pairs())
    monkeypatch.setattr("mmkit.trimming.measuring._RUN_TOKENS", 150)
    for name, lines in (("train", KO[:10]), ("val", KO[10:20])):
        (tmp_path / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    return mmkit.Corpus(train=tmp_path / "train.txt", val=tmp_path / "val.txt")
