"""Split: how is what I type cut, by several tokenizers at once?"""

from mmkit.ui.split import split_page
from mmkit.ui.text import header

header("split.title", "split.question")
split_page()
