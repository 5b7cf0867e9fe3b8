"""Sharing, renaming and deleting saved tokenizers."""

import json
import shutil

import pytest

from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.atomic import files_in
from mmkit.store.cache import seal
from mmkit.store.workspace import guest_workspace
from mmkit.tokenizer import hub, saved
from mmkit.tokenizer.formats.files import folder_files, save_tokenizer
from mmkit.tokenizer.load import known_tokenizers, load_tokenizer
from mmkit.tokenizer.training_record import remember_training


@pytest.fixture
def guest(workspace):
    return guest_workspace(workspace.root, "one")


@pytest.fixture
def private(workspace):
    ours = load_tokenizer("sample-1024")
    tokenizer = ours.changed(
        info={**ours.info, "corpus": "secret.txt", "base": "/home/secret/base", "mix": {"secret.txt": 1}},
        config={**ours.config, "name_or_path": "/home/secret", "vocab_file": "secret.txt"},
        extra_files={"extension.json": json.dumps({"base": "/home/secret/base"}).encode()},
    )
    saved.save_named(tokenizer, "mine", workspace)
    return tokenizer


def test_a_guest_sees_a_tokenizer_only_while_it_is_shared(workspace, guest, private):
    for shared in (False, True, False):
        saved.set_shared("mine", shared, workspace)
        assert (
            ("mine" in known_tokenizers(guest)) == saved.saved_tokenizers(workspace)["mine"].shared == shared
        )
    with pytest.raises(InputError):
        load_tokenizer("mine", workspace=guest)


def test_what_a_guest_gets_names_no_file(workspace, guest, private):
    saved.set_shared("mine", True, workspace)
    theirs = load_tokenizer("mine", workspace=guest)
    on_disk = [path.read_bytes() for path in saved.saved_tokenizers(guest)["mine"].folder.iterdir()]
    assert [content for content in (*on_disk, *folder_files(theirs).values()) if b"secret" in content] == []
    assert (theirs.source, theirs.info["recipe"], theirs.trained_on) == (private.source, "minimind", None)
    assert theirs.role("eos") == private.role("eos")
    assert load_tokenizer("mine").info["corpus"] == "secret.txt"


def test_another_tokenizer_under_a_shared_name_is_private(workspace, guest, private):
    saved.set_shared("mine", True, workspace)
    save_tokenizer(load_tokenizer("bytes"), workspace.tokenizers / "mine")
    assert saved.saved_tokenizers(guest) == {}


def test_a_guest_changes_nothing_of_the_presenters(workspace, guest, private):
    saved.set_shared("mine", True, workspace)
    for change, arguments in (
        (saved.set_shared, [False]),
        (saved.rename_named, ["x"]),
        (saved.delete_named, []),
    ):
        with pytest.raises(InputError):
            change("mine", *arguments, guest)
    saved.set_hub_id_shared("org/private", True, guest)
    assert not saved.may_use_hub_id("org/private", guest)
    saved.set_hub_id_shared("org/private", True, workspace)
    assert saved.may_use_hub_id("org/private", guest)


def test_a_fetched_tokenizer_is_a_guests_only_once_it_is_shared(workspace, guest, tmp_path, monkeypatch):
    monkeypatch.setenv("MMKIT_CACHE", str(tmp_path / "cache"))
    seal(save_tokenizer(load_tokenizer("bytes"), hub._folders("org/private")[-1]))
    assert "org/private" in known_tokenizers(workspace) and "org/private" not in known_tokenizers(guest)
    with pytest.raises(InputError):
        load_tokenizer("org/private", workspace=guest)
    saved.set_hub_id_shared("org/private", True, workspace)
    assert "org/private" in known_tokenizers(guest)
    assert load_tokenizer("org/private", workspace=guest).vocab_size == 259


def test_renaming_keeps_the_sharing_and_replaces_no_other(workspace, guest, private):
    saved.set_shared("mine", True, workspace)
    saved.save_named(load_tokenizer("bytes"), "other", workspace)
    for taken in ("OTHER", "MiniMind", "../up"):
        with pytest.raises(InputError, match="name"):
            saved.rename_named("mine", taken, workspace)
    assert saved.rename_named("mine", "Mine", workspace) == "Mine"
    assert saved.rename_named("Mine", " 내 것 ", workspace) == "내 것"
    assert (set(saved.saved_tokenizers(workspace)), list(saved.saved_tokenizers(guest))) == (
        {"내 것", "other"},
        ["내 것"],
    )


def test_deleting_leaves_no_copy_and_no_record_of_the_text(workspace, private):
    saved.set_shared("mine", True, workspace)
    remember_training(private)
    assert len(list(workspace.root.parent.glob("*/trained/*"))) == 2
    saved.delete_named("mine", workspace)
    assert files_in(workspace.root) == list(workspace.root.parent.glob("*/trained/*")) == []


def test_the_training_record_outlives_the_cache_and_the_deletion_of_a_twin(workspace, private):
    saved.save_named(private, "twin", workspace)
    saved.delete_named("twin", workspace)
    shutil.rmtree(settings.cache_dir())
    assert load_tokenizer("mine").trained_on.share_of(private.trained_on) == 1
    assert load_tokenizer("mine") is load_tokenizer("mine")


def test_a_guest_does_not_get_the_presenters_hashes_from_the_cache(workspace, guest, private):
    remember_training(private)
    saved.set_shared("mine", True, workspace)
    assert load_tokenizer("mine", workspace=guest).trained_on is None


def test_the_same_vocabulary_with_another_template_replaces_nothing(workspace):
    base = load_tokenizer("bytes")
    chat = base.changed(config={**base.config, "chat_template": "{{ messages }}"})
    names = [saved.save_named(each, "uploaded", workspace) for each in (chat, chat, base)]
    assert names == ["uploaded", "uploaded", "uploaded-2"]
    assert load_tokenizer("uploaded").chat_template == "{{ messages }}"
