"""Decide: keep, extend or retrain?"""

from mmkit.ui.decide.page import decide_page

decide_page()
