import json

import pytest
import tokenizers
from tokenizers import normalizers, pre_tokenizers

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import LANGUAGES
from mmkit.measure import doctor as checks
from mmkit.measure.damage import Damage, find_damage, visible
from mmkit.measure.doctor import CHECKS, doctor
from mmkit.tokenizer.bytelevel import LAB_CONFIG, byte_level_backend, bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import TrainOptions, train


def altered(added=(), config=None, **parts):
    backend = byte_level_backend([])
    backend.add_tokens(list(added))
    for name, part in parts.items():
        setattr(backend, name, part)
    return Tokenizer("altered", backend.to_str(), config or {})


def faults(tokenizer):
    return {finding.check: finding for finding in doctor(tokenizer) if not finding.ok}


def test_a_sound_tokenizer_passes_and_every_check_has_its_sentences():
    findings = doctor(load_tokenizer("sample-1024"))
    assert [(f.check, f.ok, f.before == f.after) for f in findings] == [(c, True, True) for c in CHECKS]
    assert all(f.title.render(lang) and f.advice.render(lang) for f in findings for lang in LANGUAGES)


def test_the_sweep_holds_every_byte_of_utf8():
    assert set("".join(checks._EVERY_BYTE).encode()) == set(range(0xF5)) - {0xC0, 0xC1}


def test_nfkc_invents_a_syllable():
    found = faults(altered(normalizer=normalizers.NFKC()))
    assert found["compatibility"].example == "ㅋㅋㅠㅠ → ‹ㅋ›큐‹ㅠ›"
    assert "NFKC" in str(found["compatibility"].cause)
    assert not {"jamo", "rare_syllables", "case"} & found.keys()


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"normalizer": normalizers.Lowercase()}, {"case"}),
        ({"normalizer": normalizers.NFC()}, {"hanja", "decomposed"}),
        ({"normalizer": normalizers.Strip()}, {"whitespace"}),
        ({"pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=True)}, {"whitespace"}),
        ({"added": ["3·1", "사람"]}, {"added_tokens"}),
        ({"config": {"eos_token": {"content": "</s>"}}}, {"special_tokens"}),
        ({"config": {"chat_template": "{{ '<|user|>' }}"}}, {"special_tokens"}),
    ],
)
def test_a_fault_is_reported_under_its_own_check(parts, expected):
    assert faults(altered(**parts)).keys() == expected


def test_jamo_names_the_step_that_makes_them():
    found = faults(altered(normalizer=normalizers.Sequence([normalizers.Lowercase(), normalizers.NFD()])))
    assert found["jamo"].example == "한글 → ‹ㅎ›‹ㅏ›‹ㄴ›‹ㄱ›‹ㅡ›‹ㄹ›"
    assert str(found["jamo"].cause).endswith(": NFD.")
    assert "rare_syllables" not in found


def test_lowercasing_is_blamed_for_jamo_but_not_for_spacing():
    found = faults(altered(normalizer=normalizers.BertNormalizer(lowercase=True)))
    assert str(found["jamo"].cause).endswith("BertNormalizer (lowercase, strip_accents).")
    assert str(found["whitespace"].cause).endswith("BertNormalizer.")
    assert found["whitespace"].after == "1  2  3"


def test_an_added_token_that_decodes_wrongly():
    found = faults(altered(added=["3·1", "사람"]))["added_tokens"]
    assert (found.before, found.after, found.failed) == ("3·1", "3\ufffd1", 1)


def test_special_tokens_left_out_of_training():
    tokenizer = Tokenizer("plain", byte_level_backend([], ()).to_str(), LAB_CONFIG)
    found = faults(tokenizer)["special_tokens"]
    assert (found.before, found.after, found.failed) == ("<|im_start|>", " ".join("<|im_start|>"), 3)


def test_a_missing_byte_loses_exactly_the_syllables_that_need_it():
    spec = json.loads(bytes_tokenizer().source)
    del spec["model"]["vocab"]["í"]  # the byte ED, which leads U+D000 and up
    found = faults(Tokenizer("gap", json.dumps(spec)))["rare_syllables"]
    assert (found.failed, found.tried) == (0xD7A4 - 0xD000, 11_172)


def test_a_tokenizer_that_cannot_encode_is_a_finding():
    backend = tokenizers.Tokenizer(tokenizers.models.WordPiece({"a": 0}, unk_token="[UNK]"))
    backend.decoder = tokenizers.decoders.WordPiece()
    assert faults(Tokenizer("broken", backend.to_str()))["hanja"].cause.key == "doctor.cause_refused"


def test_a_missing_decoder_is_named():
    spec = json.loads(bytes_tokenizer().source) | {"decoder": None}
    assert faults(Tokenizer("bare", json.dumps(spec)))["hanja"].cause.key == "doctor.cause_no_decoder"


def test_find_damage_gives_the_word_and_prefers_letters_to_spacing():
    tokenizer = altered(normalizer=normalizers.Sequence([normalizers.NFKC(), normalizers.Strip()]))
    texts = ["멀쩡한 글", " 앞에 빈칸", *["멀쩡한 글"] * 600, "오늘 ㈜한빛 주가가 올랐다"]
    assert find_damage(tokenizer, texts) == Damage("㈜한빛", "(주)한빛")
    assert str(find_damage(tokenizer, texts[:2])) == "␣앞에 빈칸 → 앞에 빈칸"
    assert find_damage(bytes_tokenizer(), texts) is None
    assert len(find_damage(tokenizer, ["가" * 5000 + "㈜" + "나" * 5000]).before) <= 24


def test_visible_spells_out_what_looks_the_same():
    assert visible("\uf9e1 a  b\n\x00\u1113") == "\uf9e1‹U+F9E1› a␣␣b\\n‹U+0000›‹U+1113›"


def test_borrowed_tokenizers(minimind, hub):
    assert faults(minimind) == faults(hub("openai-community/gpt2")) == {}
    found = faults(hub("google-bert/bert-base-uncased"))
    assert "strip_accents" in str(found["jamo"].cause)
    assert found["rare_syllables"].cause.key == "doctor.cause_unknown"


def test_command_exits_1_with_a_before_and_after(mm, tmp_path):
    sound = mm("doctor", "bytes", "--json")
    assert (sound.status, [row["ok"] for row in sound.json]) == (0, [True] * len(CHECKS))
    saved = save_tokenizer(altered(normalizer=normalizers.NFKC()), tmp_path / "nfkc")
    ran = mm("doctor", saved, "--json")
    row = next(row for row in ran.json if not row["ok"])
    assert (ran.status, row["check"], row["before"]) == (1, "compatibility", "ㅋㅋㅠㅠ")
    assert "큐" in row["example"]
    ran = mm("doctor", saved)
    assert ran.status == 1
    assert all(word in ran.out for word in ("FAIL", "ㅋㅋㅠㅠ", "큐", "NFKC"))


@pytest.mark.parametrize(("recipe", "flagged"), [("minimind", False), ("compact", False), ("roberta", True)])
def test_our_recipes(recipe, flagged):
    found = faults(train(600, Corpus(train=Corpus().files("val")[0]), TrainOptions(recipe=recipe)))
    assert bool(found) == flagged
    assert not flagged or "NFKC" in str(found["compatibility"].cause)
