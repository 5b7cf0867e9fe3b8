"""Every sentence exists in both languages, and the code and the catalogues agree."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

from mmkit.i18n import LANGUAGES, LOCALES, catalogue, msg

ROOT = Path(__file__).resolve().parent.parent
AREAS = sorted(path.stem for path in LOCALES.glob("*.toml"))
ENTRIES = {f"{area}.{name}": entry for area in AREAS for name, entry in catalogue(area).items()}
SOURCES = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("mmkit/**/*.py")]
NODES = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]
# No code asks for these any more, but results that earlier releases stored do.
KEPT_FOR_STORED_RESULTS = {"decide.dropped", "extend.not_byte_level"}
SPEAKERS = {"msg", "t", "md", "InputError"}


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def literal_calls():
    for node in NODES:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in SPEAKERS:
            key = node.args[0]
            if isinstance(key, ast.Constant):
                yield key.value, {keyword.arg for keyword in node.keywords}


def key_templates():
    for node in NODES:
        if isinstance(node, ast.JoinedStr) and node.values:
            parts = [re.escape(v.value) if isinstance(v, ast.Constant) else "(.+)" for v in node.values]
            if parts[0].partition(r"\.")[0] in AREAS:
                yield re.compile("".join(parts))


def is_field(node):
    return isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)


def test_every_sentence_has_both_languages_with_the_same_fields():
    assert [
        key for key, entry in ENTRIES.items() if set(entry) != set(LANGUAGES) or not all(entry.values())
    ] == []
    assert [key for key, entry in ENTRIES.items() if fields(entry["en"]) != fields(entry["ko"])] == []


def test_no_korean_sentence_is_left_in_english():
    wordy = {key: e["ko"] for key, e in ENTRIES.items() if len(re.findall(r"\b[a-z]{2,} ", e["en"])) >= 2}
    assert [key for key, korean in wordy.items() if not re.search("[가-힣]", korean)] == []


def test_the_code_asks_only_for_sentences_that_exist_and_fills_their_fields():
    assert [key for key, _ in literal_calls() if key not in ENTRIES] == []
    assert [
        key for key, given in literal_calls() if None not in given and fields(ENTRIES[key]["en"]) - given
    ] == []


def test_no_sentence_is_unused():
    texts = {node.value for node in NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    fields_and_functions = {node.target.id for node in NODES if is_field(node)} | {
        node.name.lstrip("_") for node in NODES if isinstance(node, ast.FunctionDef)
    }
    file_stems = {text.partition(".")[0] for text in texts}
    templates = list(key_templates())
    # The sentences named view_NAME are handed to JavaScript, which asks for them by NAME.
    scripts = " ".join(path.read_text(encoding="utf-8") for path in ROOT.glob("mmkit/**/*.js"))
    words = set(re.findall(r"[a-z]+", scripts))
    in_scripts = {key for key in ENTRIES if ".view_" in key and set(key.split("_")[1:]) <= words}

    def built(key):
        """A key such as f"recipes.about_{name}" counts only if the code also spells out that name."""
        if key.endswith("_on_page"):  # a page shows this in place of the sentence that advises a flag
            return key.removesuffix("_on_page") in ENTRIES
        matches = filter(None, (template.fullmatch(key) for template in templates))
        return any(set(match.groups()) <= texts | file_stems | fields_and_functions for match in matches)

    assert [
        key for key in set(ENTRIES) - texts - in_scripts - KEPT_FOR_STORED_RESULTS if not built(key)
    ] == []


def test_a_count_of_one_takes_the_singular():
    assert str(msg("split.chars", count=1)) == "1 character"
    never_one = "limit|size|context|window|large|asked"
    nouns = "records|tokens|rows|files|lines|characters|merges|sentences|syllables|ids"
    counted = rf"\{{(?!(?:{never_one}):)\w+:,d?\}} ({nouns})\b"
    assert [key for key, entry in ENTRIES.items() if re.search(counted, entry["en"])] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_parameters_are_never_read_as_templates(language):
    assert "{path} {0}" in msg("store.missing", path="{path} {0}").render(language)
