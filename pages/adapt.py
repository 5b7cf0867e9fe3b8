"""Adapt: add Korean tokens to a pretrained model, or trim its unused ones. Only the app's owner has this page."""

from mmkit.ui.adaptation.page import adapt_page

adapt_page()
