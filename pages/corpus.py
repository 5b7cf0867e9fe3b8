"""Corpus: what text is in use, and whether it is sound."""

from mmkit.ui import session
from mmkit.ui.corpus.choice import choose_corpus, tried
from mmkit.ui.corpus.report import show_report
from mmkit.ui.text import header, notice

header("corpus_page.title", "corpus_page.question")
choose_corpus()
if trial := tried(session.corpus()):
    if trial.report:
        show_report(trial.report)
    elif trial.fault:
        notice(trial.fault, "error")
