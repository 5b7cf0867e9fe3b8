"""Train: a new vocabulary or an extension of an old one, and the saved tokenizers."""

from mmkit.ui.text import header
from mmkit.ui.train.page import train_page

header("shell.page_train", "train.question")
train_page()
