"""How BPE works: training, encoding and decoding, one merge at a time."""

from mmkit.ui import session
from mmkit.ui.bpe import page

if session.presenting():
    page.one_part()
else:
    page.all_parts()
page.source_code()
