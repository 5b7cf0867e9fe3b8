"""The two players of "How BPE works". Each gets a whole recording, so a step asks nothing of the server."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
import streamlit as st

from mmkit.i18n import catalogue
from mmkit.training import reference
from mmkit.ui import session
from mmkit.ui.bpe.walkthrough import Replay, Training

_STRAY_BYTES = re.compile("([\udc80-\udcff]+)")  # "surrogateescape" turns stray bytes into these code points


def _read(*files: str) -> str:
    return "".join(Path(__file__).with_name(file).read_text(encoding="utf-8") for file in files)


_player = st.components.v2.component(
    "bpe_player",
    js=_read("draw.js", "controls.js", "player.js"),
    css=_read("player.css"),
    isolate_styles=False,
)


def training_player(training: Training, *, key: str) -> None:
    rounds = [vars(round_) for round_ in training.rounds]
    _play(training, training.replay, key, rounds=rounds, repeated=training.repeated)


def encoding_player(training: Training, replay: Replay, *, key: str) -> None:
    _play(training, replay, key, decoded=reference.decode(replay.ids, training.merges))


def _play(training: Training, replay: Replay, key: str, **own: Any) -> None:
    base = len(reference.BASE)
    byte_ids = {reference.ID_OF_BYTE[byte] for byte in (training.replay.text + replay.text).encode()}
    data = own | {
        "replay": asdict(replay),
        "merges": training.merges,
        "base": base,
        "tokens": {
            id_: _token(training.tokens[id_]) for id_ in (*byte_ids, *range(base, len(training.tokens)))
        },
        "words": _templates("bpe.view_"),
    }
    _player(key=key, data=orjson.dumps(data, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS))


def _templates(prefix: str) -> dict[str, str]:
    """The sentences whose keys begin so, unformatted: the browser fills in the figures of the step it shows."""
    area, start = prefix.split(".")
    entries, language = catalogue(area), session.language()
    return {
        name.removeprefix(start): texts[language] for name, texts in entries.items() if name.startswith(start)
    }


def _token(piece: bytes) -> dict[str, Any]:
    """A token for the browser: its bytes, and its parts, in which whole text and stray bytes alternate."""
    parts = _STRAY_BYTES.split(piece.decode(errors="surrogateescape"))
    parts[1::2] = [stray.encode(errors="surrogateescape").hex() for stray in parts[1::2]]
    return {"hex": piece.hex(), "parts": parts}
