import re

from mmkit.errors import InputError
from mmkit.i18n import LOCALES, catalogue, msg
from mmkit.store import settings
from mmkit.store.workspace import guest_workspace
from mmkit.ui.text import on_page, without_paths


def test_a_guest_is_shown_the_names_of_their_own_files_and_no_path(workspace):
    guest = guest_workspace(workspace.root, "one")
    shown = {
        guest.uploads / "0123456789ab" / "내 글.txt": "내 글.txt",
        workspace.uploads / "0123456789ab" / "secret.txt": "…",
        workspace.root: "…",
        settings.cache_dir() / "curves" / "secret": "…",
    }
    for path, name in shown.items():
        sentence = str(InputError("store.missing", path=path))
        assert without_paths(sentence, guest) == f"{name} does not exist. Check the path."


def test_a_page_names_its_control_where_a_command_names_its_flag(monkeypatch):
    monkeypatch.setitem(catalogue("store"), "missing_on_page", {"en": "Choose {path} again."})
    nested = msg("shell.stand_in", cause=msg("store.missing", path="it"))
    assert str(on_page(nested)).endswith("Choose it again.")
    assert str(nested).endswith("Check the path.")


def test_a_sentence_for_a_page_has_its_twin_and_names_no_flag():
    for path in LOCALES.glob("*.toml"):
        for name, entry in catalogue(path.stem).items():
            if name.endswith("_on_page"):
                twin = catalogue(path.stem)[name.removesuffix("_on_page")]
                assert set(re.findall(r"\{(\w+)", entry["en"])) <= set(re.findall(r"\{(\w+)", twin["en"])), (
                    name
                )
                assert not re.search(r"--[a-z]", entry["en"] + entry["ko"]), name
