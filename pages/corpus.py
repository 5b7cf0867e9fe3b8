"""Corpus: what text is in use, and whether it is sound."""

from mmkit.ui.corpus.choice import choose_corpus
from mmkit.ui.corpus.report import show_report

if (trial := choose_corpus()) and trial.report:
    show_report(trial.report)
