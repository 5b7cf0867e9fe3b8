"""Corpus: what text is in use, and whether it is sound."""

from mmkit.ui.corpus.choice import choose_corpus
from mmkit.ui.corpus.report import show_report
from mmkit.ui.text import header

header("corpus_page.title", "corpus_page.question")
if (trial := choose_corpus()) and trial.report:
    show_report(trial.report)
