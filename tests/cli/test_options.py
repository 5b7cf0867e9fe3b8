"""Flags that come from a dataclass, options that would be ignored, and "~" in paths."""

from dataclasses import dataclass
from pathlib import Path

import pytest
import typer

import mmkit
from mmkit.cli.options import with_flags
from mmkit.options import option

TEXT = "\n".join(mmkit.Corpus().texts("val"))


@dataclass(frozen=True)
class Wishes:
    count: int = option(3, "How many.")
    names: tuple[str, ...] = option((), "Which.", flag="--name")
    size_bytes: int | None = option(
        None, "How large.", flag="--size", parse=lambda text: int(text[:-1]) * 1000
    )
    wanted: bool | None = option(None, "Whether.")
    to: Path | None = option(None, "Where.")
    without_flag: int = 7


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, with another empty folder as the working one."""
    for name in ("user", "work"):
        (tmp_path / name).mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "user"


def test_a_dataclass_gives_a_command_its_flags(home):
    given, app = [], typer.Typer()

    def command(wishes: Wishes):
        given.append(wishes)

    app.command()(with_flags(command, "wish"))
    for line in ("", "--count 0 --name a --name b --size 2k --no-wanted --to ~/x"):
        app(line.split(), standalone_mode=False)
    assert given == [Wishes(), Wishes(0, ("a", "b"), 2000, False, home / "x")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("measure bytes --encoding nonsense --group-by nothing", "nonsense"),
        *(
            (f"measure bytes {flag}", f"{flag.split()[0]} says how to read your own files")
            for flag in ("--encoding cp949", "--group-by x", "--field x", "--format text", "--record file")
        ),
        ("corpus --corpus sample --skip-bad", "--skip-bad says"),
        ("check . --no-header", "--header says"),
        ("compare bytes --text 가 --skip-bad", "--skip-bad says"),
        ("measure bytes --seed 1", "nothing here is random"),
        ("train 300 out --train a.txt --seed 1", "nothing here is random"),
        ("train 300 out --holdout 0.2", "validation text of its own"),
        ("train 300 out --train a.txt --val b.txt --holdout 0.2", "validation text of its own"),
        ("train 300 out --train a.txt --val b.txt --holdout 0", "validation text of its own"),
        ("sweep --train a.txt --val b.txt --holdout 0.05", "validation text of its own"),
        ("train 300 out --train a.csv --group-by kind", "reports nothing by source"),
        ("encode bytes out --train a.csv --group-by kind", "reports nothing by source"),
        ("train 300 out --train a.txt --holdout 5", "such as 0.05"),
        ("train 300 out --train a.txt --holdout nan", "such as 0.05"),
        ("measure bytes --train a.txt --sample 0.5", "only validation text"),
        ("corpus --val a.txt --sample 0.5", "only validation text"),
        ("encode bytes out --train a.txt --keep-personal", "learns no tokens"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(mm, home, line, cause):
    for name in ("a.txt", "b.txt"):
        Path(name).write_bytes(TEXT.encode())
    Path("a.csv").write_bytes("text,kind\n가나다,뉴스\n".encode())
    ran = mm(*line.split())
    assert (ran.status, ran.out, Path("out").exists()) == (2, "", False) and cause in ran.err


@pytest.mark.parametrize("options", [{"group_by": "x"}, {"seed": 1}, {"holdout": 0.2}])
def test_the_api_refuses_them_too(options):
    with pytest.raises(mmkit.InputError, match=r"[Ll]eave"):
        mmkit.measure_tokenizer("bytes", mmkit.Corpus(**options))


def test_a_tilde_is_the_home_folder_in_every_path(mm, home):
    (home / "a.txt").write_bytes(TEXT.encode())
    for line in [
        "train 300 ~/tok --train ~",
        "count ~/n.parquet --mix ~/a.txt=1",
        "compare ~/tok bytes --val ~/a.* --csv ~/table.csv",
        "convert ~/tok ~/t.json",
        "doctor ~/tok --base ~/tok",
        "encode ~/tok ~/shards --train ~/a.txt",
    ]:
        ran = mm(*line.split())
        assert ran.status == 0, (line, ran.err)
    mmkit.save_tokenizer("~/tok", "~/again")
    names = {"a.txt", "tok", "n.parquet", "table.csv", "t.json", "shards", "again"}
    assert {path.name for path in home.iterdir() if path.name[0] != "."} == names
    assert list(Path().iterdir()) == []
    assert mm("split", "bytes", "~/a", "--json").json["tokens"] == 3
