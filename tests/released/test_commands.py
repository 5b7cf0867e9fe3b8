"""The commands, flags, JSON keys, exit statuses, settings and page URLs in docs/commands.md."""

import ast
import json
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mmkit
from mmkit.ui import url

ROOT = Path(__file__).resolve().parents[2]
CORPUS = """--corpus --train --val --mix --field --group-by --format --encoding --record --header --no-header
    --skip-bad --raw --sample --seed --json"""
BUDGET = "--seconds --tflop --megabytes --seeds"
MODEL = "--model --context --hidden --layers --heads --kv-heads"
FLAGS = {
    "app": "--host --port --browser --no-browser",
    "info": "--json",
    "fetch": "--to --tokenizer --json",
    "lab": f"--out --borrowed --data --no-data --handout {CORPUS}",
    "check": f"--borrowed --csv {CORPUS}",
    "split": "--literal-special --json",
    "train": f"""--recipe --memory --special-token --add-special-token --reserve --like --pattern --digits
        --normalizer --min-frequency {CORPUS}""",
    "convert": "--weights --json",
    "compare": f"--text --context --price --csv {CORPUS}",
    "encode": f"--shard-tokens --eos {CORPUS}",
    "adapt": f"--add --tokenizer --minutes --prompt {CORPUS}",
    "extend": f"--add --memory {CORPUS}",
    "count": f"--memory {CORPUS}",
    "measure": CORPUS,
    "sweep": f"--sizes {CORPUS}",
    "corpus": CORPUS,
    "parity": "--table --encoding --json",
    "doctor": "--base --json",
    "race": f"{BUDGET} {CORPUS}",
    "decide": f"--out --borrowed --report --keep-weights --bpe-only --other-share {MODEL} {BUDGET} {CORPUS}",
}


def done(ran):
    assert ran.status == 0, ran.err
    return ran.json


@pytest.mark.parametrize("command", FLAGS)
def test_flags(mm, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    ran = mm(command, "--help")
    assert ran.status == 0
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[a-z-]+", ran.out))


@pytest.mark.parametrize("start", ["mm info", "mm-info", "python -m mmkit info"])
def test_the_ways_to_start(start):
    program, *rest = start.split()
    program = shutil.which(program, path=Path(sys.executable).parent)
    ran = subprocess.run([program, *rest, "--json"], capture_output=True, check=True)
    assert json.loads(ran.stdout)["version"] == mmkit.__version__


def test_split(mm):
    cut = done(mm("split", "bytes", "안녕", "--json"))
    assert cut.keys() >= {"ids", "pieces", "tokens", "chars", "chars_per_token", "lossless"}
    assert cut["ids"] == mmkit.load_tokenizer("bytes").encode("안녕")


def test_train_extend_measure_and_sweep(mm, texts):
    assert done(mm("train", 300, "a.json", *texts, "--memory", "2GiB", "--json"))["vocab_size"] == 300
    assert done(mm("extend", "a.json", "b", "--add", 8, *texts, "--json"))["vocab_size"] == 308
    assert Path("b/tokenizer.json").is_file()
    measured = done(mm("measure", "a.json", "--val", "val.jsonl", "--field", "body", "--json"))
    keys = """tokens chars_per_token bytes_per_token unknown_rate round_trip_rate tokens_per_word records
        fragment_share vocabulary_use renyi_efficiency training_share chars bytes lossless training_text
        warnings by_source"""
    assert measured.keys() >= set(keys.split())
    swept = done(mm("sweep", "--sizes", "280,300", *texts, "--json"))
    assert swept["280"] < swept["300"] == pytest.approx(measured["chars_per_token"])


def test_corpus_and_count(mm, texts):
    decomposed = unicodedata.normalize("NFD", "학교")
    with Path("train.jsonl").open("a", encoding="utf-8") as file:
        file.writelines(json.dumps({"body": f"{decomposed} {n}"}) + "\n" for n in range(20))
        file.write("{broken\n")

    def words(*options):
        done(mm("count", "words.parquet", *texts, "--skip-bad", *options, "--json"))
        return set(pq.read_table("words.parquet")["word"].to_pylist())

    assert mm("corpus", *texts).status == mm("count", "words.parquet", *texts).status == 2
    assert done(mm("corpus", *texts, "--raw", "--skip-bad", "--sample", 0.5, "--seed", 3, "--json"))
    whole, half = words(), words("--sample", 0.5, "--seed", 3)
    assert half < whole
    assert words("--sample", 0.5, "--seed", 3) == half != words("--sample", 0.5, "--seed", 4)
    assert len(words("--raw") - whole) == 1


def test_compare_convert_and_encode(mm, texts):
    rows = done(mm("compare", "bytes", "sample-1024", *texts, "--csv", "costs.csv", "--json"))
    assert [row["tokenizer"] for row in rows] == ["bytes", "sample-1024"]
    assert all(row.keys() >= {"tokens", "chars_per_token", "lossless", "groups"} for row in rows)
    assert "sample-1024" in Path("costs.csv").read_text(encoding="utf-8")
    for name in ("a.tiktoken", "a.gguf"):
        converted = done(mm("convert", "sample-1024", name, "--json"))
        assert (Path(converted["path"]).name, converted["vocab_size"]) == (name, 1024)
    manifest = done(mm("encode", "sample-1024", "shards", *texts, "--eos", "<|endoftext|>", "--json"))
    keys = """format_version complete dtype byte_order vocab_size eos_token eos_id shard_tokens tokenizer
        tokenizer_sha256 corpus corpus_fingerprint splits"""
    assert manifest.keys() >= set(keys.split())
    val = manifest["splits"]["val"]
    assert (manifest["eos_id"], val["records"], val["tokens"]) == (0, 6, rows[1]["tokens"] + 6)


def test_check_grades_a_class(mm, stored):
    for student in ("one", "two"):
        shutil.copytree("export", f"class/{student}")
    Path("class/two/own.json").unlink()
    rows = mm("check", "class", "--csv", "grades.csv", "--json").json
    assert all(row.keys() >= {"submission", "passed", "steps"} for row in rows)
    assert [row["submission"] for row in rows] == ["one", "two"]
    assert rows[0]["passed"] > rows[1]["passed"]
    assert "two" in Path("grades.csv").read_text(encoding="utf-8")


def test_parity(mm, texts):
    Path("table.csv").write_text("ko,en\n안녕,Hey\n학교,Cat\n", encoding="utf-8")
    korean = done(mm("parity", "bytes", "--table", "table.csv", "--json"))["ko"]
    assert (korean["tokens"], korean["ratio_to_en"]) == (12, 2)


def test_race(mm, texts, one_thread):
    rows = done(mm("race", "bytes", "sample-1024", *texts, "--megabytes", 0.001, "--json"))
    assert {row["tokenizer"] for row in rows if row["bits_per_byte"] > 0} == {"bytes", "sample-1024"}


def test_decide(mm, texts):
    decided = done(mm("decide", *texts, "--borrowed", "sample-1024", "--out", "chosen", "--json"))
    assert decided.keys() >= {"recommendation", "vocab_size", "reasons", "caveats", "options"}
    assert mmkit.load_tokenizer("chosen").vocab_size == decided["vocab_size"]


@pytest.mark.parametrize("release", ["c2ed76d"])
def test_doctor_exits_1_on_a_fault(mm, stored):
    for tokenizer, status in (("bytes", 0), ("roberta-384", 1)):
        ran = mm("doctor", tokenizer, "--json")
        assert ran.status == status
        assert ran.json
        assert all(row.keys() >= {"check", "ok", "example"} for row in ran.json)


def test_check_exits_1_on_a_fault(mm, stored):
    Path("export/own.json").unlink()
    ran = mm("check", "export", "--json")
    step = next(step for step in ran.json if step["file"] == "own.json")
    assert (ran.status, step["ok"], bool(step["findings"])) == (1, False, True)


@pytest.mark.parametrize(
    "line", ["measure missing.json", "corpus --train missing.txt", "split --no-such-flag"]
)
def test_unusable_input_exits_2(mm, line):
    ran = mm(*line.split(), "--json")
    assert (ran.status, ran.out, bool(ran.err)) == (2, "", True)


def test_ctrl_c_exits_130(mm, monkeypatch):
    class Interrupted:
        """Standard input at which the user presses Ctrl-C."""

        buffer = property(lambda self: self)

        def isatty(self):
            return False

        def read(self, *_):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", Interrupted())
    assert mm("split", "bytes").status == 130


def test_the_folder_settings(mm, tmp_path, monkeypatch):
    folders = {"MMKIT_HOME": "workspace", "MMKIT_CACHE": "cache", "MMKIT_DATA": "data_source"}
    for name in folders:
        monkeypatch.setenv(name, str(tmp_path / name))
    facts = done(mm("info", "--json"))
    assert [facts[key] for key in folders.values()] == [str(tmp_path.resolve() / name) for name in folders]
    monkeypatch.delenv("MMKIT_HOME")
    monkeypatch.chdir(tmp_path)
    assert done(mm("info", "--json"))["workspace"] == str(tmp_path.resolve() / "artifacts")


def test_offline_downloads_nothing(mm):
    ran = mm("fetch")  # every test runs with MMKIT_OFFLINE=1
    assert ran.status == 2
    assert "MMKIT_OFFLINE" in ran.err


def test_fetch_fills_a_folder_that_is_read_offline(mm, pinned_data, tmp_path, monkeypatch):
    assert mm("fetch", "--to", tmp_path).status == 0
    assert (tmp_path / "jingyaogong/minimind/model/tokenizer.json").is_file()
    monkeypatch.setenv("MMKIT_DATA", str(tmp_path))
    assert mmkit.load_tokenizer("minimind").vocab_size == 6400


def test_page_urls():
    """app.py's table serves pages/NAME.py at /NAME, and Split at /."""
    statements = ast.parse((ROOT / "app.py").read_text(encoding="utf-8")).body
    (table,) = (
        s.value for s in statements if isinstance(s, ast.Assign) and ast.unparse(s.targets) == "PAGES"
    )
    others = [name for group in ast.literal_eval(table).values() for name in group]
    assert url.HOME_PAGE == "split"
    assert set(others) >= {"train", "size", "export", "corpus", "vocabulary", "bpe", "languages", "decide"}
    assert set(others) >= {"compare", "adapt"}
    assert [name for name in ("split", *others) if not (ROOT / f"pages/{name}.py").is_file()] == []
