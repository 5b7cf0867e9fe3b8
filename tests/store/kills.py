"""Shows what a kill at each step of a write would leave behind."""

import os
import shutil

import pytest

from mmkit.store import atomic


def refuse_exchange(*_):
    raise OSError("As on Windows, two folders cannot be exchanged.")


def left_by_kills(write, folder, copies, *, can_exchange):
    """Runs `write()`, and returns a copy of `folder` as it was before each rename or removal, and at the end."""
    states, seen = [], []

    def remember():
        """Files are replaced and never written to, so links serve as copies, and equal steps share one."""
        seen.append({path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()})
        if states and seen[-1] == seen[-2]:
            states.append(states[-1])
        else:
            states.append(shutil.copytree(folder, copies / str(len(states)), copy_function=os.link))

    def watched(function):
        def call(*arguments, **options):
            if "dir_fd" not in options:  # rmtree passes it, and only clears away scratch folders
                remember()
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        patch.setattr(atomic, "_exchange", watched(atomic._exchange) if can_exchange else refuse_exchange)
        write()
    remember()
    return states
