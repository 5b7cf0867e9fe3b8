"""Removing from a pretrained model the tokens that its user's languages do not need."""
