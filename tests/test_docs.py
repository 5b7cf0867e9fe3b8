"""The manual's links lead somewhere, and its commands exist with their options."""

import json
import re
import shutil
from pathlib import Path

from tests.model.conftest import SMOLLM2

ROOT = Path(__file__).resolve().parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", PAGES[path])
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_its_target():
    broken = []
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []


def test_every_command_and_option_exists(mm, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    options = {}
    for command, rest in re.findall(r"(?m)(?:^|`)mm ([a-z]+)([^`\n]*)", "\n".join(PAGES.values())):
        options.setdefault(command, set()).update(re.findall(r"--[a-z-]+", rest))
    assert len(options) == 22
    for command, names in options.items():
        ran = mm(command, "--help")
        assert (command, ran.status, [name for name in names if name not in ran.out]) == (command, 0, [])


def test_the_walk_from_two_folders_to_shards_runs_as_written(mm, pinned_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    news = pinned_data / "MicrosoftTranslator/NTREX/NTREX-128"
    for folder, name in (("korean", "newstest2019-ref.kor.txt"), ("english", "newstest2019-src.eng.txt")):
        Path(folder).mkdir()
        shutil.copy(news / name, folder)
    Path("config.json").write_text(json.dumps(SMOLLM2), encoding="utf-8")
    commands = re.findall(r"(?m)^ +mm (.*)", PAGES[ROOT / "docs/pretraining.md"])
    assert [mm(*command.split()).status for command in commands] == [0] * 5
    manifest = json.loads(Path("shards/manifest.json").read_bytes())
    records = sum(split["records"] for split in manifest["splits"].values())
    assert (manifest["vocab_size"], manifest["eos_id"], records) == (6400, 2, 2 * 1997)
    assert "config" in Path("decision.html").read_text(encoding="utf-8")
