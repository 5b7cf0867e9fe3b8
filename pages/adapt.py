"""Adapt: teach a pretrained model its new Korean tokens. Only the app's owner has this page."""

from mmkit.ui.adaptation.page import adapt_page

adapt_page()
