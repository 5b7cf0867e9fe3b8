"""Decide: keep, extend or retrain?"""

from mmkit.ui.decide.page import decide_page
from mmkit.ui.text import header

header("shell.page_decide", "decide.question")
decide_page()
