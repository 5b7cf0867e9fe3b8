"""Train: a new vocabulary or an extension of an old one, and the saved tokenizers."""

from mmkit.ui.train.page import train_page

train_page()
