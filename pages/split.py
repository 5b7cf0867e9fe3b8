"""Split: how is what I type cut, by several tokenizers at once?"""

from mmkit.ui.split import split_page

split_page()
