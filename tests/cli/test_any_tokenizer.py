"""Each command that takes a tokenizer works with one of each format, or says why it cannot."""

import pytest

from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.oracles import CASES

TEXTS = ["창문을 열었다.", "문을 닫았다. 창문을 열었다."]
# With each one goes the kind of model for which `mm extend` refuses it.
FORMATS = {"ko.model": None, "bert": "WordPiece", "bpe": None, "ko.tiktoken": None, "ko.gguf": None}


@pytest.mark.filterwarnings("ignore:.*word pattern")
@pytest.mark.parametrize(("name", "refused_as"), FORMATS.items())
def test_the_commands_count_its_own_ids(mm, tmp_path, name, refused_as):
    tok, text, table = CASES / name, tmp_path / "a.txt", tmp_path / "pairs.tsv"
    text.write_text("\n".join(TEXTS), encoding="utf-8")
    table.write_text("ko\ten\n" + "".join(f"{line}\tA window.\n" for line in TEXTS), encoding="utf-8")
    tokens = sum(map(len, load_tokenizer(tok).encode_batch(TEXTS)))
    assert mm("measure", tok, "--val", text, "--json").json["tokens"] == tokens
    assert mm("compare", tok, "bytes", "--val", text, "--json").json[0]["tokens"] == tokens
    assert mm("parity", tok, "--table", table, "--json").json["ko"]["tokens"] == tokens
    assert mm("convert", tok, tmp_path / "folder").status == 0
    assert mm("measure", tmp_path / "folder", "--val", text, "--json").json["tokens"] == tokens
    assert "jamo" in [finding["check"] for finding in mm("doctor", tok, "--json").json]

    extending = mm("extend", tok, tmp_path / "extended", "--add", 3, "--train", text, "--val", text)
    if refused_as:
        assert (extending.status, refused_as in extending.err) == (2, True)
    else:
        assert mm("measure", tmp_path / "extended", "--val", text, "--json").json["tokens"] < tokens
