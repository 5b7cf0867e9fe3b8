"""What the server does in advance while the browser opens, so that no page waits for a compiler or a library.

Each call has the arguments that its page uses at first. With other choices, the page still finds the libraries loaded.
"""

import threading
from contextlib import closing, suppress

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.jobs.queue import ASKED, FOR_PAGES, Job, Worker
from mmkit.jobs.tasks import load_engine
from mmkit.store import pinned
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import last_trained, load_tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND, OURS
from mmkit.ui import jobs, live, minimind


def start(*, for_guests: bool) -> None:
    threading.Thread(target=_warm_up, args=(for_guests,), daemon=True).start()


def _warm_up(for_guests: bool) -> None:
    compiling = threading.Thread(target=_compile, daemon=True)
    compiling.start()
    with suppress(InputError):  # The page meets the same error, and explains it.
        borrowed = load_tokenizer(MINIMIND if minimind.attempt().wait().ready else BYTES)
        _in_server(borrowed, _ours())
        compiling.join()
        _in_workers(borrowed, for_guests)


def _ours() -> Tokenizer:
    """Ask for it only when it is needed, since the owner may train one while the engine compiles."""
    last = last_trained(Workspace())
    return load_tokenizer(last.name if last else OURS)


def _compile() -> None:
    """A worker of low priority leaves the cores to whoever is typing."""
    with closing(Worker(low_priority=True)) as worker:
        Job(load_engine, {}).run(worker)


def _in_server(borrowed: Tokenizer, ours: Tokenizer) -> None:
    from mmkit.figure_style import Palette
    from mmkit.languages.parallel_text import NTREX_FILES
    from mmkit.languages.task import TextChoice, run_parity
    from mmkit.size.figures import gain_figure
    from mmkit.size.study import LARGEST_SIZE, prepare_study, size_study
    from mmkit.teaching.building import lesson_of

    usual = {"corpus": Corpus(), "borrowed": borrowed, "workspace": Workspace()}
    jobs.inline(lesson_of, **usual)
    prepared = jobs.inline(prepare_study, largest=LARGEST_SIZE, **usual)
    # Plotly imports each of its parts when a figure first needs it.
    gain_figure(size_study().curve, prepared.reference, "en", Palette()).to_json()
    if (choice := TextChoice(built_in=not pinned.on_disk(NTREX_FILES))).is_quick([borrowed, ours]):
        jobs.inline(run_parity, tokenizers=[borrowed, ours], choice=choice, workspace=Workspace())


def _in_workers(borrowed: Tokenizer, for_guests: bool) -> None:
    from mmkit.decide.survey import survey_of
    from mmkit.lab.export import preview_of

    # These workers keep their usual priority, so each step waits for a pause in the typing.
    live.wait_for_pause()
    ASKED.warm_up(Job(load_engine, {}))
    live.wait_for_pause()
    jobs.ahead(preview_of, depends_on=_ours(), corpus=Corpus(), borrowed=borrowed, workspace=Workspace())
    live.wait_for_pause()
    jobs.ahead(survey_of, base=borrowed, corpus=Corpus(), workspace=Workspace())
    for queue in (FOR_PAGES, ASKED) if for_guests else ():
        queue.warm_up(Job(load_engine, {}), for_guests=True)
