"""No way of learning turns a signature into tokens, and the doctor finds them in a tokenizer that did."""

import random
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.doctor import doctor
from mmkit.measure.extension_checks import check_extension
from mmkit.measure.personal_tokens import personal_tokens
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS, bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from mmkit.training.recipes.table import RECIPES
from mmkit.training.train import TrainOptions, train

SENTENCES = list(Corpus().texts("val"))
SIGNATURES = [
    "담당 선우가람 / 010 5531 9042 / garam.sw@example.org",
    "예금주 독고누리 국민은행 482913-01-572046",
    "제갈미르 870412-2345671입니다",
]
SECRETS = ["가람", "5531", "9042", "garam", "독고", "누리", "482913", "572046", "제갈", "870412", "2345671"]


def chats(path, signatures=SIGNATURES):
    lines = [f"{text} {signatures[number % len(signatures)]}" for number, text in enumerate(SENTENCES)]
    path.write_text("\n".join(lines), encoding="utf-8")
    return lines


@pytest.fixture
def corpus(tmp_path):
    chats(tmp_path / "chats.txt")
    return Corpus(train=tmp_path / "chats.txt", holdout=0)


def leaked(tokenizer):
    tokens = "\n".join(tokenizer.decode([id_]) for id_ in range(tokenizer.vocab_size))
    return [secret for secret in SECRETS if secret in tokens]


def plain(lines, size):
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=list(SPECIAL_TOKENS), initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator(lines, trainer)
    return Tokenizer("plain", backend.to_str())


def failed(findings):
    return [finding.check for finding in findings if not finding.ok]


@pytest.mark.parametrize("recipe", RECIPES)
def test_no_recipe_learns_a_signature(corpus, recipe):
    tokenizer = train(1500, corpus, TrainOptions(recipe=recipe))
    assert (leaked(tokenizer), personal_tokens(tokenizer)) == ([], [])
    assert tokenizer.info["personal_passed_over"] == len(SENTENCES) + len(SENTENCES[::3])


def test_keeping_them_equals_plain_tokenizers_whatever_is_cached(corpus, tmp_path):
    train(900, corpus)
    kept = train(900, replace(corpus, keep_personal=True))
    assert kept.spec["model"] == plain(chats(tmp_path / "chats.txt"), 900).spec["model"]
    assert "5531" in leaked(kept)
    assert leaked(train(900, corpus)) == []


def test_an_extension_learns_none_and_is_checked_for_them(corpus):
    base = load_tokenizer("sample-1024")
    careful, careless = (extend(base, 300, replace(corpus, keep_personal=keep)) for keep in (False, True))
    assert (leaked(careful), failed(check_extension(careful, base))) == ([], [])
    assert failed(check_extension(careless, base)) == ["personal_data"]


def test_the_command_and_the_api_say_the_same_also_from_the_cache(mm, corpus, tmp_path):
    runs = [mm("train", 100_000, tmp_path / "out", "--train", corpus.train[0], "--json") for _ in range(2)]
    with pytest.warns(UserWarning) as caught:
        tokenizer = mmkit.train(100_000, Corpus(train=corpus.train))
    said = [str(warning.message) for warning in caught]
    assert runs[0].json["warnings"] == runs[1].json["warnings"] == said == list(map(str, tokenizer.findings))
    assert "ran out" in said[0] and "personal identifiers" in said[1]
    assert load_tokenizer(tmp_path / "out").source == tokenizer.source
    assert len(tokenizer.trained_on.hashes) < len(SENTENCES)


def test_the_doctor_fails_only_the_tokenizer_that_kept_them(mm, corpus, tmp_path):
    for name, flags in (("safe", []), ("kept", ["--keep-personal"])):
        assert mm("train", 900, tmp_path / name, "--train", corpus.train[0], *flags).status == 0
    safe, kept = mm("doctor", tmp_path / "safe"), mm("doctor", tmp_path / "kept", "--json")
    assert (safe.status, kept.status, kept.json[-1]["check"]) == (0, 1, "personal_data")
    assert "5531" in kept.json[-1]["example"]


@pytest.mark.parametrize(
    "signature",
    ["010-5531-9042", "010-1234-5678", "01055319042", "010.5531.9042", "870412-2345671", "110-482-913572"],
)
def test_the_doctor_finds_the_pieces_in_anyones_vocabulary(tmp_path, signature):
    assert failed(doctor(plain(chats(tmp_path / "a.txt", [signature]), 700))) == ["personal_data"]


@pytest.mark.parametrize("options", [TrainOptions(pattern="llama3"), TrainOptions(recipe="korean")])
@pytest.mark.parametrize("signature", ["010-5531-9042", "482913-01-572046", "garam.sw@naver.com"])
def test_the_doctor_finds_pieces_that_were_cut_finer(corpus, options, signature):
    chats(Path(corpus.train[0]), [signature])
    assert personal_tokens(train(1000, replace(corpus, keep_personal=True), options))


def test_the_doctor_finds_an_added_mail_address():
    backend = tokenizers.Tokenizer.from_str(bytes_tokenizer().source)
    backend.add_tokens(["garam.sw@example.org"])
    assert personal_tokens(Tokenizer("added", backend.to_str())) == ["garam.sw@example.org"]


def test_ordinary_numbers_are_no_personal_tokens(tmp_path):
    draw = random.Random(0).randrange
    orders = [
        f"2024-{draw(1, 13):02}-15 주문번호 {draw(10**7, 10**8)}번 {draw(10, 999) * 100}원" for _ in SENTENCES
    ]
    assert personal_tokens(plain(chats(tmp_path / "a.txt", orders), 6400)) == []


def test_published_vocabularies_have_none(minimind, lab_corpus, hub):
    for tokenizer in (
        minimind,
        hub("openai-community/gpt2"),
        train(32_000, lab_corpus),
        train(32_000, lab_corpus, TrainOptions(recipe="korean")),
    ):
        assert personal_tokens(tokenizer) == []


def test_a_count_file_holds_no_identifier_path_or_record_hash(mm, corpus, tmp_path):
    counts = tmp_path / "counts.parquet"
    assert "personal identifiers" in mm("count", counts, "--train", corpus.train[0], "--holdout", 0).err
    assert set(pq.read_metadata(counts).metadata) == {b"mmkit.format_version", b"mmkit.personal"}
    from_counts, from_text = train(900, Corpus(train=counts)), train(900, corpus)
    assert from_counts.source == from_text.source
    assert from_counts.info["personal_passed_over"] == from_text.info["personal_passed_over"]


def test_counts_that_kept_them_are_refused_by_default(mm, corpus, tmp_path):
    mm("count", tmp_path / "c.parquet", "--train", corpus.train[0], "--keep-personal")
    assert "5531" in leaked(train(900, Corpus(train=tmp_path / "c.parquet", keep_personal=True)))
    with pytest.raises(InputError, match="--keep-personal"):
        train(900, Corpus(train=tmp_path / "c.parquet"))


def test_another_tools_counts_are_searched(tmp_path):
    pq.write_table(pa.table({"word": ["010-5531-9042", " 안녕"], "count": [9, 2]}), tmp_path / "c.parquet")
    tokenizer = train(300, Corpus(train=tmp_path / "c.parquet"))
    assert (leaked(tokenizer), tokenizer.info["personal_passed_over"]) == ([], 9)


def test_a_corpus_of_nothing_but_signatures_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(SIGNATURES), encoding="utf-8")
    with pytest.raises(InputError, match="Nothing is left"):
        train(300, Corpus(train=tmp_path / "a.txt", holdout=0))


def test_the_api_keeps_them_only_when_asked(corpus):
    assert "5531" in leaked(mmkit.train(900, corpus, keep_personal=True))
    with pytest.warns(UserWarning, match="personal identifiers"):
        careful = mmkit.sweep([900], corpus)
    assert mmkit.sweep([900], corpus, keep_personal=True)[900] > careful[900]
