"""The two players of "How BPE works". Each gets a whole recording, so a step asks nothing of the server."""

import re
from dataclasses import asdict
from typing import Any

import orjson

from mmkit.training import reference
from mmkit.ui import assets, session, url
from mmkit.ui.bpe.walkthrough import Replay, Training
from mmkit.ui.token_view.data import script_words

_STRAY_BYTES = re.compile("([\udc80-\udcff]+)")  # "surrogateescape" turns stray bytes into these code points


_player = assets.component(
    "bpe_player", __file__, "draw.js", "controls.js", "player.js", "player.css", "stage.css"
)


def training_player(training: Training) -> None:
    rounds = [vars(round_) for round_ in training.rounds]
    _play(training, training.replay, "step", rounds=rounds, repeated=training.repeated)


def encoding_player(training: Training, replay: Replay) -> None:
    _play(training, replay, "encode_step", decoded=reference.decode(replay.ids, training.merges))


def _play(training: Training, replay: Replay, url_param: str, **own: Any) -> None:
    """The browser owns the step, and writes it into the URL under `url_param`."""
    base = len(reference.BASE)
    byte_ids = {reference.ID_OF_BYTE[byte] for byte in (training.replay.text + replay.text).encode()}
    step = url.get(url_param, 0, int)
    data = own | {
        "replay": asdict(replay),
        "merges": training.merges,
        "base": base,
        "tokens": {
            id_: _token(training.tokens[id_]) for id_ in (*byte_ids, *range(base, len(training.tokens)))
        },
        "words": script_words("bpe", session.language()),
        # No recording has more steps than this, and the browser stops at the last one.
        "start": {"name": url_param, "step": max(0, min(step, 10_000)), "arrivals": url.arrivals()},
        "presenting": session.presenting(),
    }
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS
    _player(key=f"bpe-{url_param}", data=orjson.dumps(data, option=options))


def _token(piece: bytes) -> dict[str, Any]:
    """A token for the browser: its bytes, and its parts, in which whole text and stray bytes alternate."""
    parts = _STRAY_BYTES.split(piece.decode(errors="surrogateescape"))
    parts[1::2] = [stray.encode(errors="surrogateescape").hex() for stray in parts[1::2]]
    return {"hex": piece.hex(), "parts": parts}
