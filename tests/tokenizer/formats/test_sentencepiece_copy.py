"""The tokenizer.model that is saved beside a tokenizer.json, against the sentencepiece library."""

import pytest
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.formats.files import folder_files, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from tests.tokenizer.formats.test_sentencepiece_model import trained
from tests.tokenizer.oracles import real_texts, write

USER = {"added_tokens_decoder": {"9000": {"content": "<|user|>", "special": True}}}


@pytest.mark.parametrize("name", ["llama", "gemma"])
@pytest.mark.parametrize("files", ["tokenizer.model", "tokenizer.json", "tokenizer.model tokenizer.json"])
def test_an_extension_of_an_extension_has_the_same_ids_in_sentencepiece(name, files, tmp_path):
    model = ModelProto.FromString(trained(name))
    for piece in model.pieces:
        piece.score = -1e9 if set(piece.piece) == {"▁"} else piece.score  # as in Llama 2
    contents = {"tokenizer.model": model.SerializeToString()}
    contents["tokenizer.json"] = load_tokenizer(write(tmp_path / "source", contents)).source
    folder = write(
        tmp_path / "base", {file: contents[file] for file in files.split()} | {"tokenizer_config.json": USER}
    )
    for step in ("once", "twice"):
        extended = extend(load_tokenizer(folder), 100, Corpus())
        folder = save_tokenizer(extended, tmp_path / step)
    again, theirs = load_tokenizer(folder), SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    texts = [*real_texts(), *list(Corpus().texts("train"))[:200]]
    assert theirs.encode(texts) == extended.encode_batch(texts) == again.encode_batch(texts)
    assert (len(theirs), theirs.eos_id()) == (len(model.pieces) + 201, 2)
    assert theirs.is_control(len(model.pieces))
    assert (again.sentencepiece, folder_files(again)) == (None, folder_files(extended))
    if "model" in files:
        assert theirs.get_score(list(range(len(model.pieces)))) == [piece.score for piece in model.pieces]


def test_a_model_of_another_vocabulary_is_not_passed_on(tmp_path):
    source = load_tokenizer(write(tmp_path / "source", {"tokenizer.model": trained("llama")})).source
    other = ModelProto.FromString(trained("llama"))
    for piece in other.pieces:
        piece.score = -piece.score
    files = {"tokenizer.json": source, "tokenizer.model": other.SerializeToString()}
    ours = load_tokenizer(write(tmp_path / "mixed", files))
    theirs = SentencePieceProcessor(model_proto=folder_files(ours)["tokenizer.model"])
    assert theirs.encode(real_texts()) == ours.encode_batch(real_texts())
