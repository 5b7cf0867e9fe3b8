"""The user's own corpus files: the form that adds them, their list, and the record that remembers them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import streamlit as st
from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus, label
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.store.atomic import write_bytes
from mmkit.store.workspace import check_room, delete_upload
from mmkit.ui import jobs, session, url
from mmkit.ui.text import escape, md, notice, t

FORM = "files"  # in the URL while the form is open


_FILE = "own_corpus.json"


@dataclass(frozen=True)
class Own:
    corpus: Corpus | None = None
    is_pending: bool = False  # whether it is to replace the corpus in use as soon as it has been read
    format_version: Literal[1] = 1


_ADAPTER = TypeAdapter(Own)


def read_own() -> Own:
    try:
        own = _ADAPTER.validate_json((session.workspace().root / _FILE).read_bytes())
    except (OSError, ValueError, InputError):
        # The files can be chosen again, so a damaged record is no error.
        own = Own()
    if not own.is_pending and session.corpus().train:
        return Own(session.corpus())
    paths = (*own.corpus.train, *own.corpus.val) if own.corpus else ()
    deleted = [path for path in paths if is_upload(path) and not Path(path).exists()]
    return replace(own, corpus=without(own.corpus, deleted)) if own.corpus and deleted else own


def write_own(corpus: Corpus | None, *, is_pending: bool) -> None:
    check_room(session.workspace())
    write_bytes(session.workspace().root / _FILE, _ADAPTER.dump_json(Own(corpus, is_pending)))


def is_upload(path: str) -> bool:
    return Path(path).is_relative_to(session.workspace().uploads)


def with_files(corpus: Corpus, train: Sequence[str], val: Sequence[str]) -> Corpus:
    """The same options for other files. A new source of a mix gets the mean of the shares."""
    train, shares = tuple(dict.fromkeys(train)), dict(corpus.mix)
    usual = sum(shares.values()) / len(shares) if shares else 0
    mix: Any = {path: shares.get(path, usual) for path in train} if shares and len(train) > 1 else ()
    return replace(corpus, name=label(train), train=train, val=tuple(dict.fromkeys(val)), mix=mix)


def without(corpus: Corpus, paths: Sequence[str]) -> Corpus | None:
    """The corpus without these paths, or None if no training file is left."""
    train, val = ([path for path in side if path not in paths] for side in (corpus.train, corpus.val))
    if not train:
        return None
    return with_files(replace(corpus, group_by=None) if corpus.mix and not val else corpus, train, val)


def files_form(own: Corpus | None) -> None:
    with st.form("corpus/files"):
        given = []
        for side, column in zip(("train", "val"), st.columns(2), strict=True):
            with column:
                uploads = st.file_uploader(
                    md(f"corpus_page.upload_{side}"),
                    key=f"corpus/upload_{side}",
                    accept_multiple_files=True,
                    help=md(f"corpus_page.help_{side}"),
                    max_upload_size=session.upload_limit_mib(),
                )
                given.append((uploads, _typed_paths(side) if session.workspace().rights.server_paths else []))
        with st.container(horizontal=True):
            is_new = st.form_submit_button(md("corpus_page.use_files"), type="primary")
            is_added = bool(own) and st.form_submit_button(md("corpus_page.add_files", name=own and own.name))
    if not (is_new or is_added):
        return
    try:
        train, val = ([*(str(session.store_upload(u)) for u in uploads), *paths] for uploads, paths in given)
        if own and is_added:
            corpus = with_files(own, [*own.train, *train], [*own.val, *val])
        elif train:  # new files start with no options, since those were chosen for the earlier ones
            corpus = Corpus(train=tuple(train), val=tuple(val))
        elif own and val:
            corpus = with_files(own, own.train, val)
        else:
            notice(msg("corpus_page.nothing_given"), "error")
            return
        write_own(corpus, is_pending=True)
    except InputError as error:
        notice(error.message, "error")
        return
    url.put(FORM, None)
    st.rerun()


def _typed_paths(side: str) -> list[str]:
    typed = st.text_input(
        md(f"corpus_page.path_{side}"), key=f"corpus/path_{side}", placeholder=f"data/{side}/*.jsonl"
    )
    return list(filter(None, [typed.strip().strip('"')]))  # Windows copies a path with quotation marks


def file_list(corpus: Corpus) -> None:
    for side, paths in (("train", corpus.train), ("val", corpus.val)):
        for index, path in enumerate(paths):
            name = Path(path).name if is_upload(path) else path
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"{md(f'corpus_page.{side}')}: {escape(name)}", width="stretch")
                if side == "val" or len(paths) > 1:
                    _file_button("remove", side, index, name, corpus, path)
                if is_upload(path):
                    _file_button("delete", side, index, name, corpus, path)


def _file_button(action: str, side: str, index: int, name: str, corpus: Corpus, path: str) -> None:
    if not st.button(
        md(f"corpus_page.{action}"),
        key=f"corpus/{action}_{side}_{index}",
        help=md(f"corpus_page.help_{action}", name=name),
        type="tertiary",
        icon=":material/delete:" if action == "delete" else ":material/close:",
    ):
        return
    if action == "delete":
        jobs.forget_those_using(Path(path).parent.name)
        delete_upload(Path(path), session.workspace())
        if path in (*session.corpus().train, *session.corpus().val):
            session.use_corpus(Corpus())
        st.session_state["toast"] = t("shell.upload_deleted", name=name)
    # One file may be given for both parts. Removing it from validation leaves it in training.
    is_val_only = action == "remove" and side == "val" and path in corpus.train
    rest = [other for other in corpus.val if other != path]
    left = with_files(corpus, corpus.train, rest) if is_val_only else without(corpus, [path])
    write_own(left, is_pending=left is not None)
    st.rerun()
