"""Every command that writes obeys the output guard. A new one is a row of WRITERS."""

import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.store import pinned, settings
from mmkit.store.atomic import files_in
from tests.conftest import ROOT

RELEASED = ROOT / "tests/released/b30d5fc"
TEXT = "--train text/a.txt --val text/b.txt"


@dataclass(frozen=True)
class Writer:
    line: str
    file: str  # one file that it writes
    reads: str | None = "text/a.txt"  # one file that it reads


WRITERS = {
    "train": Writer(f"train 300 out {TEXT}", "out/tokenizer.json"),
    "train json": Writer(f"train 300 out.json {TEXT}", "out.json"),
    "extend": Writer(f"extend tok out --add 4 {TEXT}", "out/extension.json", "tok/tokenizer.json"),
    "count": Writer("count out.parquet --train text/a.txt", "out.parquet"),
    "convert": Writer("convert tok out", "out/tokenizer_config.json", "tok/tokenizer_config.json"),
    "convert json": Writer("convert tok out.json", "out.json", "tok/tokenizer.json"),
    "convert gguf": Writer("convert tok out.gguf", "out.gguf", "tok/tokenizer.json"),
    "convert tiktoken": Writer("convert tok out.tiktoken", "out.tiktoken", "tok/tokenizer.json"),
    "convert sidecar": Writer("convert tok out.tiktoken", "out.tiktoken.json", "tok/tokenizer.json"),
    "convert weights": Writer("convert extended out --weights model", "out/config.json", "model/config.json"),
    "compare": Writer("compare tok bytes --val text/b.txt --csv out.csv", "out.csv", "text/b.txt"),
    "encode": Writer(f"encode tok out {TEXT}", "out/train-00000.bin"),
    "export": Writer(f"lab --out out --borrowed tok {TEXT}", "out/report.md"),
    "handout": Writer(f"lab --handout --out out --borrowed tok {TEXT}", "out/TASK.ko.md"),
    "check": Writer(f"check work --borrowed tok --csv out.csv {TEXT}", "out.csv", "work/own.json"),
    "decide": Writer(f"decide --borrowed tok --from-scratch --out out {TEXT}", "out/tokenizer.json"),
    "decide report": Writer(f"decide --borrowed tok --report out.html {TEXT}", "out.html"),
    "adapt": Writer("adapt model out --add 4 --minutes 0.005", "out/README.md", "model/config.json"),
    "trim": Writer(f"trim model out --size 280 {TEXT}", "out/trimming.json", "model/config.json"),
    "fetch": Writer("fetch --to out", "out/jingyaogong/minimind/model/tokenizer.json", None),
}


@pytest.fixture
def inputs(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "mmkit/tokenizer/sample-1024", "tok")
    for name, source in (("model", "model"), ("extended", "workspace/tokenizers/extended")):
        shutil.copytree(RELEASED / source, name)
    Path("work").mkdir()
    Path("work/own.json").write_bytes(b"{}")
    Path("text").mkdir()
    for name, part in (("a", "train"), ("b", "val")):
        Path("text", f"{name}.txt").write_text("\n".join(list(Corpus().texts(part))[:80]), encoding="utf-8")
    if "fetch" in request.node.name:
        request.getfixturevalue("pinned_data")
        minimind = pinned.pinned_files("jingyaogong/minimind")
        monkeypatch.setattr(pinned, "pinned_files", lambda: minimind)


def everything():
    return {name: Path(name).read_bytes() for name in files_in(Path())}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_no_output_destroys_a_file(mm, inputs, writer):
    file = Path(writer.file)
    file.parent.mkdir(parents=True, exist_ok=True)

    def assert_refused(why, *more):
        before, ran = everything(), mm(*writer.line.split(), *more)
        assert (ran.status, file.name in ran.err, why in ran.err) == (2, True, True), ran.err
        assert everything() == before

    def assert_written(*more):
        ran = mm(*writer.line.split(), *more)
        assert ran.status == (1 if writer.line.startswith("check") else 0), ran.err
        assert stat.S_IMODE(file.stat().st_mode) == 0o600

    if writer.reads:
        file.hardlink_to(writer.reads)
        assert_refused("is an input", "--force")
        file.unlink()

    file.write_bytes(b"not ours")
    file.chmod(0o600)
    assert_refused("--force")
    assert_written("--force")
    assert file.read_bytes() != b"not ours"

    file.write_bytes(edited := file.read_bytes() + b"\n")
    assert_written()
    assert edited in everything().values()


@pytest.mark.parametrize("name", ["train", "train json", "count", "convert json", "compare", "encode"])
def test_the_same_command_runs_again_after_the_cache_was_deleted(mm, inputs, name):
    assert mm(*WRITERS[name].line.split()).status == 0
    before = everything()
    shutil.rmtree(settings.cache_dir(), ignore_errors=True)
    assert (mm(*WRITERS[name].line.split()).status, everything()) == (0, before)


@pytest.mark.parametrize(
    "line",
    [
        "train 300 text/t.json",
        "train 300 text/t",
        "train 300 text",
        "count text/n.parquet",
        "encode tok text/s",
    ],
)
def test_an_output_inside_the_corpus_folder_is_not_read_by_the_next_run(mm, inputs, line):
    for _ in range(2):
        ran = mm(*line.split(), "--train", "text", "--holdout", 0)
        assert ran.status == 0, ran.err
    assert [path.name for path in Corpus(train="text").files("train")] == ["a.txt", "b.txt"]
