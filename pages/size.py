"""What does a larger vocabulary buy, and what does it cost?"""

from mmkit.ui.size.page import size_page
from mmkit.ui.text import header

header("shell.page_size", "size.question")
size_page()
