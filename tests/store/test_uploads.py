import os

import pytest

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.size.study import size_study
from mmkit.store.atomic import write_bytes
from mmkit.store.workspace import delete_upload, guest_workspace, keep_upload, uploaded_files


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("visitor", [None, "one"])
def test_deleting_an_upload_leaves_nothing_that_was_made_of_it(workspace, visitor):
    mine = guest_workspace(workspace.root, visitor) if visitor else workspace
    older = mine.cache / "counts" / "older.npz"
    older.parent.mkdir(parents=True)
    older.touch()
    os.utime(older, (0, 0))
    other = keep_upload("일기.txt", b"another file of the same name", mine)
    text = "".join(f"비밀 일기 {number}번째 줄입니다\n" for number in range(200))
    diary = keep_upload("일기.txt", text.encode(), mine)
    size_study(Corpus(train=str(diary)), 300, workspace=mine)
    assert len(files_in(mine.cache)) > 2
    for folder in ("export", "handout", "export-damaged-1/export", "handout-damaged-1/handout"):
        write_bytes(mine.root / folder / "data" / "pretrain.jsonl", text.encode())

    for _ in range(2):  # the second time as from another tab
        delete_upload(diary, mine)
    assert files_in(workspace.root.parent) == {older, other}
    assert uploaded_files(mine) == [other]


def test_only_ones_own_uploads_can_be_deleted_and_a_guests_are_capped(workspace, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_UPLOAD_BYTES", 3)
    guest, presenters = guest_workspace(workspace.root, "one"), keep_upload("a.txt", b"four", workspace)
    delete_upload(presenters, guest)
    assert presenters.exists()
    with pytest.raises(InputError, match="limit for an upload"):
        keep_upload("a.txt", b"four", guest)
