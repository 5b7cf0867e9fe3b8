"""Adapt: teach a pretrained model its new Korean tokens. Only the app's owner has this page."""

from mmkit.ui.adaptation.page import adapt_page
from mmkit.ui.text import header

header("adaptation.title", "adaptation.question")
adapt_page()
