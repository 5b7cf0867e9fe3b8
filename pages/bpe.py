"""How BPE works: training, encoding and decoding, one merge at a time."""

import streamlit as st

from mmkit.ui.bpe import lesson as bpe_lesson
from mmkit.ui.text import header


@st.fragment
def lesson() -> None:
    training = bpe_lesson.train()
    if text := bpe_lesson.encode(training):
        bpe_lesson.compare(training, text)


header("shell.page_bpe", "bpe.question")
lesson()
bpe_lesson.source_code()
