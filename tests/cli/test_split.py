import io
import unicodedata

from mmkit import limits
from tests.tokenizer.kinds import kind


def pipe(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content), encoding="cp949"))


def test_json_has_the_ids(mm):
    result = mm("split", "sample-1024", "안녕 똠", "--json").json
    assert result["ids"] == kind("sample-1024").backend.encode("안녕 똠").ids
    assert (result["tokens"], result["chars"], result["lossless"]) == (len(result["pieces"]), 4, True)


def test_the_table_shows_each_syllable_once_with_its_bytes(mm):
    out = mm("split", "bytes", "안녕").out
    assert (out.count("안"), out.count("녕"), out.count("\ufffd")) == (1, 1, 0)
    assert "⟨EC⟩ ⟨95⟩ ⟨88⟩" in out
    assert out.endswith("6 tokens, 2 characters, 0.3333 chars/token\n")


def test_special_tokens_are_one_id_unless_literal(mm):
    assert mm("split", "bytes", "<|im_start|>", "--json").json["ids"] == [1]
    assert mm("split", "bytes", "<|im_start|>", "--json", "--literal-special").json["tokens"] == 12


def test_control_codes_never_reach_the_terminal(mm):
    text = "\x1b[31m[bold]\x9b\u202e"
    ran = mm("split", "bytes", text)
    assert (ran.status, f"{len(text.encode())} tokens" in ran.out) == (0, True)
    as_json, refused = mm("split", "bytes", text, "--json"), mm("split", text, "가")
    assert as_json.json["ids"] == kind("bytes").encode(text)
    assert refused.status == 2 and r"\x1b[31m[bold]\x9b\u202e" in refused.err
    assert not {"\x1b", "\x9b", "\u202e"} & set(ran.out + ran.err + as_json.out + refused.err)


def test_empty_text(mm):
    assert mm("split", "bytes", "", "--json").json["ids"] == []
    assert "0 tokens" in mm("split", "bytes", "").out


def test_warnings_go_to_stderr(mm, tmp_path):
    assert "decomposed" in mm("split", "bytes", unicodedata.normalize("NFD", "한글"), "--json").err
    (tmp_path / "tokenizer.json").write_text(kind("wordpiece").source, encoding="utf-8")
    ran = mm("split", tmp_path, "똠", "--json")
    assert "1 unknown" in ran.err and ran.json["lossless"] is False


def test_standard_input_is_utf8_whatever_the_locale(mm, monkeypatch):
    pipe(monkeypatch, "\ufeff안녕".encode())
    assert mm("split", "bytes", "--json").json["ids"] == kind("bytes").encode("안녕")


def test_bad_input_is_refused(mm, monkeypatch):
    pipe(monkeypatch, "안녕".encode("cp949"))
    ran = mm("split", "bytes")
    assert (ran.status, ran.out) == (2, "") and "not valid UTF-8" in ran.err
    ran = mm("split", "bytes", "a" * (limits.MAX_TYPED_CHARS + 1))
    assert ran.status == 2 and "more than 1,000,000 characters" in ran.err
