"""Every recipe, against plain `tokenizers` and the real AutoTokenizer."""

import json
import unicodedata
from functools import cache
from importlib.util import find_spec
from math import exp

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import LANGUAGES
from mmkit.measure.doctor import doctor
from mmkit.progress import silent
from mmkit.tokenizer.bytelevel import LAB_CONFIG, SPECIAL_TOKENS
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.prefix import truncated
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.recipes import bert, unigram
from mmkit.training.recipes.table import BERT_TOKENS, RECIPES, ROBERTA_TOKENS
from mmkit.training.train import TrainOptions, train

SIZE = 2400
needs_kiwi = pytest.mark.skipif(not find_spec("kiwipiepy"), reason="needs the morpheme extra")
MORPHEME = pytest.param("morpheme", marks=needs_kiwi)
LOSSLESS = ["minimind", "korean", "compact", "unigram", MORPHEME]
EVERY = [*LOSSLESS, "roberta", "bert"]
QUICK = ["minimind", "korean", "compact", "unigram", "roberta", "bert"]
TEXT = "오늘 서울 날씨는 맑고 기온은 23도입니다. It's fine!"


@cache
def trained(recipe):
    return train(SIZE, options=TrainOptions(recipe=recipe))


def auto(tokenizer, folder):
    return AutoTokenizer.from_pretrained(save_tokenizer(tokenizer, folder))


def corpus_of(folder, *texts):
    path = folder / "text.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    return Corpus(train=path, holdout=0)


def refusal(size, corpus=Corpus(), **options):  # noqa: B008 (a Corpus is frozen)
    with pytest.raises(InputError) as caught:
        train(size, corpus, TrainOptions(**options))
    assert all(caught.value.message.render(language) for language in LANGUAGES)
    return caught.value.message


def plain_bpe(size, special, normalizer=None, min_frequency=0):
    backend = tokenizers.Tokenizer(models.BPE())
    backend.normalizer = normalizer
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(special),
        min_frequency=min_frequency,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(Corpus().texts("all"), trainer)
    return backend


def test_minimind_is_the_file_that_bpe_trainer_saves(tmp_path):
    plain_bpe(SIZE, SPECIAL_TOKENS).save(str(tmp_path / "plain.json"))
    assert trained("minimind").source.encode() == (tmp_path / "plain.json").read_bytes()
    assert trained("minimind").config == LAB_CONFIG


def test_changed_options_give_what_bpe_trainer_gives():
    special = ["<pad>", "<bos>", "<eos>", "<도구>"]
    ours = train(9000, options=TrainOptions(special_tokens=special, normalizer="NFD", min_frequency=7))
    assert ours.source == plain_bpe(9000, special, normalizers.NFD(), 7).to_str(pretty=True)
    assert [ours.role_id(role) for role in ("pad", "bos", "eos")] == [0, 1, 2]
    assert "chat_template" not in ours.config


@pytest.mark.parametrize("recipe", EVERY)
def test_size_and_record(recipe):
    tokenizer = trained(recipe)
    special = RECIPES[recipe].special_tokens
    assert sorted(tokenizer.backend.get_vocab().values()) == list(range(SIZE))
    assert [tokenizer.encode(token) for token in special] == [[id_] for id_ in range(len(special))]
    wanted = {"recipe": recipe, "requested_size": SIZE, "corpus": "sample", "dropped_share": 0}
    assert wanted.items() <= tokenizer.info.items()
    assert len(tokenizer.trained_on.hashes) == len(set(Corpus().texts("all")))
    assert all(RECIPES[recipe].about.render(language) for language in LANGUAGES)


@pytest.mark.parametrize("recipe", EVERY)
def test_auto_tokenizer_gives_the_same_ids_beside_any_model(recipe, tmp_path):
    tokenizer, texts = trained(recipe), [TEXT, "ㅋㅋ 漢字 Ünï 12345\n\n  x", *Corpus().texts("val")]
    save_tokenizer(tokenizer, tmp_path)
    for model_type in (None, "qwen3", "llama", "bert", "roberta"):
        if model_type:
            (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}), encoding="utf-8")
        loaded = AutoTokenizer.from_pretrained(tmp_path)
        assert len(loaded) == SIZE
        ids = loaded(texts, add_special_tokens=False).input_ids
        assert ids == tokenizer.encode_batch(texts)
        assert loaded.decode(ids[0]) == tokenizer.decode(ids[0])


@pytest.mark.parametrize("recipe", LOSSLESS)
def test_roles_and_chat_template(recipe, tmp_path):
    loaded = auto(trained(recipe), tmp_path)
    assert (loaded.pad_token_id, loaded.bos_token_id, loaded.eos_token_id) == (0, 1, 2)
    turns = [{"role": "user", "content": "안녕"}]
    text = loaded.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    assert text == "<|im_start|>user\n안녕<|im_end|>\n<|im_start|>assistant\n"
    ids = loaded(text).input_ids
    assert (ids[0], ids.count(1), ids.count(2), loaded.decode(ids)) == (1, 2, 1, text)


@pytest.mark.parametrize("recipe", LOSSLESS)
@given(text=st.text() | st.text(" \n\t가똠쀍ㅋ.a▁Ġ"))
@example(text="▁ <0x41> <unk> <|im_end|>  \r\n\0 \uf9e1 " + unicodedata.normalize("NFD", "한국어"))
def test_any_text_comes_back(recipe, text):
    tokenizer = trained(recipe)
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert min(tokenizer.literal_backend.encode(text).ids, default=3) >= 3


@pytest.mark.parametrize("recipe", LOSSLESS)
def test_the_doctor_passes_a_lossless_recipe(recipe):
    assert [finding for finding in doctor(trained(recipe)) if not finding.ok] == []


def test_roberta(tmp_path):
    tokenizer, loaded = trained("roberta"), auto(trained("roberta"), tmp_path)
    plain = plain_bpe(SIZE, ROBERTA_TOKENS, normalizers.NFKC(), 2)
    assert tokenizer.spec["model"] == json.loads(plain.to_str())["model"]
    roles = [
        getattr(loaded, f"{role}_token_id") for role in ("bos", "cls", "pad", "eos", "sep", "unk", "mask")
    ]
    assert (roles, loaded.model_max_length, loaded.chat_template) == ([0, 0, 1, 2, 2, 3, 4], 512, None)
    first, second = tokenizer.encode_batch(["있다", "없다"])
    assert loaded("있다", "없다").input_ids == [0, *first, 2, 2, *second, 2]
    assert loaded("a 있다", return_offsets_mapping=True).offset_mapping[1:-1] == [(0, 1), (2, 4)]
    assert tokenizer.decode(tokenizer.encode("ㅋㅠ㈜")) == "큐(주)"
    plain.model = models.BPE.from_file(str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt"))
    assert plain.encode(TEXT).ids == tokenizer.encode(TEXT)


def test_bert(tmp_path):
    tokenizer, loaded = trained("bert"), auto(trained("bert"), tmp_path)
    roles = [
        getattr(loaded, f"{role}_token_id") for role in ("pad", "unk", "cls", "sep", "mask", "bos", "eos")
    ]
    assert (roles, loaded.convert_ids_to_tokens([7, 206])) == ([*range(7)], ["[unused0]", "[unused199]"])
    first, second = tokenizer.encode_batch(["한글 공부", "좋다"])
    pair = loaded("한글 공부", "좋다")
    assert pair.input_ids == [2, *first, 3, *second, 3]
    assert pair.token_type_ids == [0] * (len(first) + 2) + [1] * (len(second) + 1)
    assert loaded.decode(first) == "한글 공부"
    assert loaded.backend_tokenizer.normalizer.normalize_str("한글 É") == "한글 É"
    assert (tokenizer.config["do_lower_case"], tokenizer.config["strip_accents"]) == (False, False)
    vocabulary = (tmp_path / "vocab.txt").read_text(encoding="utf-8").splitlines()
    assert vocabulary == loaded.convert_ids_to_tokens(list(range(SIZE)))
    assert json.loads((tmp_path / "special_tokens_map.json").read_bytes())["mask_token"] == "[MASK]"


def plain_wordpiece(size):
    plain = tokenizers.Tokenizer.from_str(trained("bert").source)
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        min_frequency=5,
        limit_alphabet=6000,
        special_tokens=list(BERT_TOKENS),
        show_progress=False,
    )
    plain.train_from_iterator(Corpus().texts("all"), trainer)
    return plain


def test_bert_learns_what_wordpiece_trainer_learns_but_for_ties():
    ours, plain = train(32_000, options=TrainOptions(recipe="bert")), plain_wordpiece(32_000)
    assert len(ours.backend.get_vocab().keys() ^ plain.get_vocab().keys()) < 0.03 * ours.vocab_size


def test_the_wordpiece_floor_is_that_of_the_corpus():
    floor = plain_wordpiece(1).get_vocab_size()
    assert refusal(floor - 1, recipe="bert").params["floor"] == floor
    assert train(floor, options=TrainOptions(recipe="bert")).vocab_size == floor


def test_the_wordpiece_floor_of_the_lab_corpus(lab_corpus):
    assert "3832" in str(refusal(512, lab_corpus, recipe="bert"))


def test_bert_keeps_the_most_frequent_characters(tmp_path, monkeypatch):
    monkeypatch.setattr(bert, "LIMIT_ALPHABET", 2)
    tokenizer = train(300, corpus_of(tmp_path, "가나 " * 5 + "가똠"), TrainOptions(recipe="bert"))
    assert tokenizer.decode(tokenizer.encode("가나 나나 가똠")) == "가나 나나 [UNK]"


@needs_kiwi
def test_morpheme_keeps_particles_off_their_nouns():
    def tokens(recipe):
        return {trained(recipe).decode([id_]).strip() for id_ in range(SIZE)}

    joined = {"것이", "것은", "것을", "사람이", "시간이", "있습니다"}
    assert len(joined & tokens("minimind")) >= 3
    assert not joined & tokens("morpheme")
    assert {"사람", "에서", "습니다"} <= tokens("morpheme")


@needs_kiwi
def test_morpheme_cuts_words_without_losing_a_byte():
    from mmkit.training.recipes.morpheme import _morphemes

    words = {f" word{number}": 3 for number in range(2000)} | {
        " 학교에서": 2,
        "먹었다" * 500: 1,
        "𠀀𠀀사람이\0": 1,
    }
    counts = WordCounts.from_mapping({word.encode(): count for word, count in words.items()})
    cut = _morphemes(counts, silent)
    assert cut.text_bytes == counts.text_bytes
    assert {" 학교".encode(): 2, "에서".encode(): 2}.items() <= dict(cut.items()).items()


def test_a_recipe_without_its_package_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("mmkit.training.recipes.table.find_spec", lambda name: None)
    assert "pip install kiwipiepy" in str(refusal(SIZE, recipe="morpheme"))


@pytest.mark.parametrize("recipe", ["minimind", "korean", "roberta"])
def test_a_prefix_stable_recipe_is_so(recipe):
    assert RECIPES[recipe].prefix_stable
    assert (
        truncated(trained(recipe), 600).spec["model"]
        == train(600, options=TrainOptions(recipe=recipe)).spec["model"]
    )


@pytest.mark.parametrize(
    ("recipe", "floor"),
    [("minimind", 259), ("korean", 259), ("compact", 259), ("unigram", 259), ("roberta", 261)],
)
def test_the_floor_is_named_and_can_be_had(recipe, floor, tmp_path):
    assert refusal(floor - 1, recipe=recipe).params["floor"] == floor
    corpus = corpus_of(tmp_path, TEXT, TEXT + "!")
    assert [train(size, corpus, TrainOptions(recipe=recipe)).vocab_size for size in (floor, floor + 1)] == [
        floor,
        floor + 1,
    ]


@pytest.mark.parametrize("recipe", QUICK)
def test_a_poor_corpus_gives_a_smaller_vocabulary(recipe, tmp_path):
    text = "가" * 40_000
    tokenizer = train(1024, corpus_of(tmp_path, text), TrainOptions(recipe=recipe))
    assert tokenizer.vocab_size < 1024
    assert recipe == "bert" or tokenizer.decode(tokenizer.encode(text + "똠")) == text + "똠"


@pytest.mark.parametrize("recipe", QUICK)
def test_a_training_without_a_merge_is_refused_with_its_cause(recipe, tmp_path):
    nothing = refusal(1024, corpus_of(tmp_path, "a"), recipe=recipe, min_frequency=0)
    rare = refusal(1024, corpus_of(tmp_path, TEXT), recipe=recipe, min_frequency=99)
    assert (nothing.key, rare.key) == ("recipes.nothing_to_join", "recipes.nothing_frequent")


@pytest.mark.parametrize("recipe", ["korean", "compact", "unigram"])
def test_options_reach_the_other_recipes(recipe, tmp_path):
    corpus = corpus_of(tmp_path, *(f"KOREA {number} Korea" for number in range(30)), "seldom 1", "seldom 2")
    tokenizer = train(
        400,
        corpus,
        TrainOptions(recipe=recipe, special_tokens=["<eos>"], normalizer="lowercase", min_frequency=9),
    )
    learnt = "|".join(tokenizer.backend.get_vocab())
    assert "orea" in learnt
    assert "eld" not in learnt
    assert (tokenizer.role_id("eos"), tokenizer.decode(tokenizer.encode("KOREA<eos>"))) == (0, "korea<eos>")


def test_unigram_drops_the_rarest_words_only_if_it_may(monkeypatch):
    monkeypatch.setattr(unigram, "MAX_WORD_BYTES", 5000)
    assert 0.3 < train(400, options=TrainOptions(recipe="unigram")).info["dropped_share"] < 0.9
    with pytest.raises(InputError) as refused:
        train(400, options=TrainOptions(recipe="unigram"), may_drop=False)
    assert refused.value.message.key == "recipes.too_much_text"


@pytest.mark.parametrize(
    ("recipe", "stage"), [("compact", "choosing"), ("unigram", "fitting_unigram"), ("bert", "merging")]
)
def test_training_can_be_cancelled(recipe, stage, tmp_path):
    def cancel(step):
        if step.stage.key.endswith(stage):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(300, corpus_of(tmp_path, TEXT), TrainOptions(recipe=recipe), progress=cancel)


@pytest.mark.parametrize(
    ("size", "options", "key"),
    [
        (-5, {}, "under_floor"),
        (10**7, {}, "over_limit"),
        (SIZE, {"recipe": "gpt"}, "unknown"),
        (SIZE, {"normalizer": "nfx"}, "unknown_normalizer"),
        (SIZE, {"min_frequency": -1}, "bad_frequency"),
        (SIZE, {"memory_bytes": 2**20}, "memory_too_low"),
        (SIZE, {"special_tokens": ["<a>", "<a>"]}, "special_twice"),
        (SIZE, {"special_tokens": [""]}, "special_unusable"),
        (SIZE, {"special_tokens": ["a"]}, "special_unusable"),
        (SIZE, {"special_tokens": ["<a\n>"]}, "special_unusable"),
        (SIZE, {"special_tokens": ["<\ud83d>"]}, "special_unusable"),
        (SIZE, {"special_tokens": ["3·1"]}, "special_garbled"),
        (SIZE, {"recipe": "bert", "special_tokens": ["[CLS]", "[SEP]"]}, "role_missing"),
    ],
)
def test_refusals(size, options, key):
    assert refusal(size, **options).key == f"recipes.{key}"


def test_unigram_is_repeatable_and_as_good_as_unigram_trainer():
    plain = tokenizers.Tokenizer(models.Unigram())
    plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    plain.train_from_iterator(
        Corpus().texts("all"),
        trainers.UnigramTrainer(vocab_size=SIZE, initial_alphabet=alphabet, show_progress=False),
    )
    ours, texts = trained("unigram"), list(Corpus().texts("val"))
    assert ours.count_tokens(texts) <= sum(map(len, plain.encode_batch(texts)))
    assert sum(exp(score) for _, score in ours.spec["model"]["vocab"]) == pytest.approx(1, abs=1e-4)
    assert ours.source == train(SIZE, options=TrainOptions(recipe="unigram")).source
