"""Roles, declared tokens and the older vocabulary files, against AutoTokenizer."""

import json

import pytest
from hypothesis import given, settings

from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.formats.classes import FAMILIES
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.oracles import CASES, TEXTS, auto, auto_ids, auto_roles, real_texts, write

CONFIG, MAP = "tokenizer_config.json", "special_tokens_map.json"
JSON = {"tokenizer.json": CASES / "roles-in-map/tokenizer.json"}
PAIR = {name: CASES / "bpe" / name for name in ("vocab.json", "merges.txt")}
PIECES = "가 창문 ##을 열 ##었 ##다 . 李 I i É e E ##lan ᄒ ##ᅡ ##ᆫ ㅋ ##ㅋ ##ㅠ 1 ' 가"
WORDS = {"vocab.txt": "\n".join(f"[PAD] [UNK] [CLS] [SEP] [MASK] {PIECES}".split()[:-1])}
PLAIN = {"tokenizer_class": "PreTrainedTokenizerFast"}
BERT = {"tokenizer_class": "BertTokenizer"}
MASK = {"content": "<mask>", "lstrip": True, "rstrip": False, "normalized": False, "single_word": False}
FOLDERS = {
    "roles-in-map": JSON | {CONFIG: PLAIN, MAP: CASES / "roles-in-map" / MAP},
    "map-before-config": JSON
    | {CONFIG: PLAIN | {"eos_token": "<s>"}, MAP: {"eos_token": "</s>", "mask_token": MASK}},
    "only-in-config": JSON
    | {
        CONFIG: PLAIN
        | {"additional_special_tokens": ["#@이름#"], "image_token": "<img>", "unk_token": "<unk>"}
    },
    "decoder-before-map": JSON
    | {
        CONFIG: PLAIN | {"added_tokens_decoder": {"900": MASK | {"special": True}}},
        MAP: {"eos_token": "</s>"},
    },
    "roberta-by-type": JSON | {"config.json": {"model_type": "roberta"}},
    "gpt2-pair": PAIR | {"config.json": {"model_type": "gpt2"}, "added_tokens.json": {"사람": 320}},
    "roberta-pair": PAIR | {CONFIG: {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": True}},
    "qwen-pair": PAIR | {CONFIG: {"tokenizer_class": "Qwen2Tokenizer", "unk_token": None}},
    "uncased-by-default": WORDS | {CONFIG: BERT},
    "cased": WORDS | {CONFIG: {"do_lower_case": False}, "config.json": {"model_type": "electra"}},
    "accents-kept": WORDS | {CONFIG: BERT | {"do_lower_case": True, "strip_accents": False}},
    "accents-stripped": WORDS
    | {CONFIG: BERT | {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False}},
}
DECLARED = "가 #@이름# <mask> <img><unk>사람 </s> [MASK] <|endoftext|>"


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_and_its_saved_copy_equal_autotokenizer(name, tmp_path):
    folder = write(tmp_path / "model", FOLDERS[name])
    ours, theirs, texts = load_tokenizer(folder), auto(folder), [DECLARED, *real_texts()]
    for other in (theirs, auto(save_tokenizer(ours, tmp_path / "saved"))):
        assert (ours.roles, ours.vocab_size) == (auto_roles(other), len(other))
        assert ours.encode_batch(texts) == auto_ids(other, texts)

    @settings(max_examples=25)
    @given(TEXTS)
    def same(text):
        assert [ours.encode(text)] == auto_ids(theirs, [text])

    same()


@pytest.mark.parametrize("hub_id", ["FacebookAI/roberta-base", "openai-community/gpt2"])
def test_a_hub_model_keeps_the_roles_of_its_class_through_saving(hub, hub_id, tmp_path):
    ours = hub(hub_id)
    assert ours.roles == auto_roles(auto(hub_id)) == auto_roles(auto(save_tokenizer(ours, tmp_path)))
    assert ours.role("eos")


def test_each_family_has_the_default_roles_of_its_class():
    import inspect

    import transformers

    for family in FAMILIES:
        parameters = inspect.signature(
            getattr(transformers, f"{family.classes.split()[0]}Tokenizer")
        ).parameters
        defaults = {key: p.default for key, p in parameters.items() if key.endswith("_token") and p.default}
        assert family.defaults == defaults


def test_a_vocabulary_without_a_config_keeps_hangul_whole_and_says_so(tmp_path):
    with pytest.warns(UserWarning, match="Hangul stays whole"):
        ours = load_tokenizer(write(tmp_path, WORDS | {"config.json": {"model_type": "bert"}}))
    assert ours.decode(ours.encode("창문을 I")) == "창문을 I"


def test_a_file_saved_into_a_models_folder_gains_none_of_that_models_tokens(tmp_path):
    write(tmp_path, FOLDERS["only-in-config"])
    assert load_tokenizer(save_tokenizer(bytes_tokenizer(), tmp_path / "mine.json")).vocab_size == 259


def test_code_that_a_config_names_is_neither_run_nor_passed_on(tmp_path):
    config = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    write(tmp_path / "model", JSON | {CONFIG: config, "own.py": "raise SystemExit"})
    assert auto(save_tokenizer(load_tokenizer(tmp_path / "model"), tmp_path / "saved")).encode("<s>") == [0]


@pytest.mark.parametrize(
    ("file", "content", "key"),
    [
        (CONFIG, {"bos_token": 1}, "bos_token"),
        (CONFIG, {"eos_token": {"content": ["a"]}}, "eos_token.content"),
        (CONFIG, {"chat_template": 5}, "chat_template"),
        (CONFIG, {"chat_template": [{"name": "default"}]}, "chat_template.0.template"),
        (CONFIG, {"added_tokens_decoder": []}, "added_tokens_decoder"),
        (CONFIG, {"added_tokens_decoder": {"3": {"content": "a", "lstrip": "no"}}}, "decoder.3.lstrip"),
        (CONFIG, {"additional_special_tokens": "<a>"}, "additional_special_tokens"),
        (CONFIG, {"extra_special_tokens": [None]}, "extra_special_tokens.0"),
        (CONFIG, {"do_lower_case": "false"}, "do_lower_case"),
        (CONFIG, {"tokenizer_class": []}, "tokenizer_class"),
        (MAP, {"pad_token": [1]}, "pad_token"),
        ("added_tokens.json", {"<a>": "1"}, "<a>"),
        ("mmkit.json", {"files": 3}, "files"),
        ("mmkit.json", {"info": []}, "info"),
        ("mmkit.json", {"info": {"requested_size": "big"}}, "info.requested_size"),
        ("mmkit.json", {"info": {"recipe": ["a"]}}, "info.recipe"),
        ("mmkit.json", {"format_version": "one"}, "format_version"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused_by_file_and_key(file, content, key, tmp_path):
    path = save_tokenizer(bytes_tokenizer(), tmp_path) / file
    write(tmp_path, {file: (json.loads(path.read_bytes()) if path.exists() else {}) | content})
    with pytest.raises(InputError) as refusal:
        load_tokenizer(tmp_path)
    assert file in str(refusal.value)
    assert key in refusal.value.message.params["key"]
