"""How BPE works: training, encoding and decoding, one merge at a time."""

from mmkit.ui import session
from mmkit.ui.bpe import lesson
from mmkit.ui.text import header

header("shell.page_bpe", "bpe.question")
if session.presenting():
    lesson.one_part()
else:
    lesson.whole_lesson()
lesson.source_code()
