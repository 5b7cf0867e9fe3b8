"""A page gets a result only with the inputs that made it, however that result was computed."""

import os

import pytest
from streamlit.testing.v1 import AppTest

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.jobs.queue import ASKED, FOR_PAGES, Job
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.ui import jobs, session
from mmkit.ui.text import show_findings
from tests.jobs import tasks


@pytest.fixture(autouse=True)
def patient_page(monkeypatch):
    """A run of the page waits for the job that it starts."""
    monkeypatch.setattr(jobs, "_QUICK_SECONDS", 120)
    yield
    ASKED.close()
    FOR_PAGES.close()


def page(draw):
    import streamlit as st

    from mmkit.ui import session

    session.refresh()
    st.session_state["got"] = draw()
    st.session_state["above the page"] = [str(finding) for finding in session.unshown_findings()]


def run(draw):
    app = AppTest.from_function(page, default_timeout=180, args=(draw,)).run()
    assert not app.exception
    return app.session_state["got"], " ".join(each.proto.body for each in app.get("html")), app


def test_an_inline_result_is_computed_once_for_each_content():
    calls, ours = [], load_tokenizer("sample-1024")

    def task(tokenizer):
        calls.append(tokenizer)
        return tokenizer.vocab_size

    other = load_tokenizer("bytes").changed(name=ours.name)
    sizes = [jobs.inline(task, tokenizer=each) for each in (ours, ours.changed(), other, ours)]
    assert (sizes, calls) == ([1024, 1024, 259, 1024], [ours, other])


def test_a_file_is_read_by_a_job_again_when_it_changes_and_its_findings_are_kept(tmp_path):
    file = tmp_path / "a.jsonl"
    corpus = Corpus(val=str(file), skip_bad=True)

    def count(corpus=corpus):
        return jobs.computed(tasks.count_records, quick=True, corpus=corpus)

    assert run(lambda: count(Corpus()))[0] == (os.getpid(), len(list(Corpus().texts("val"))))
    file.write_text('{"text": "가"}\n{"text": "나"}\n{"text"\n', encoding="utf-8")
    for _ in range(2):
        (pid, records), _, app = run(lambda: count() and count())
        assert (pid != os.getpid(), records) == (True, 2)
        assert len([each for each in app.session_state["above the page"] if "a.jsonl" in each]) == 1
    file.write_text('{"text": "가"}\n', encoding="utf-8")
    assert run(count)[0][1] == 1


def test_a_buttons_result_and_error_belong_to_their_inputs():
    def action(tokenizer):
        return jobs.Action("slot", tasks.sizes, first=tokenizer, others=[])

    ours, plain = load_tokenizer("sample-1024"), load_tokenizer("bytes")
    assert run(lambda: action(ours).result())[0] is None
    run(lambda: action(ours).start())
    assert run(lambda: action(plain).result())[:2] == (None, "")
    result, said, _ = run(lambda: action(plain).result(or_outdated=True))
    assert (result, "Out of date" in said) == ([1024], True)
    assert run(lambda: action(ours).result(or_outdated=True))[:2] == ([1024], "")

    replaced = plain.changed(name=ours.name)
    run(lambda: action(replaced).start())
    assert "changed while the job was waiting" in run(lambda: action(replaced).result())[1]
    assert run(lambda: action(ours).result(or_outdated=True))[:2] == (None, "")


def test_a_button_is_enabled_again_when_its_job_ends_during_a_run(workspace):
    def draw():
        is_disabled = (work := jobs.Action("slot", tasks.linger)).running
        job.cancel()
        work.result()
        return is_disabled

    job = ASKED.submit((workspace.root, "slot"), Job(tasks.linger, {}))
    assert run(draw)[0] is False


def test_a_finding_that_the_page_shows_is_not_shown_above_it_too():
    def draw():
        session.add_findings((msg("jobs.starting"), msg("jobs.cancelled"), msg("jobs.starting")))
        show_findings([msg("jobs.cancelled")])

    assert run(draw)[2].session_state["above the page"] == ["Starting"]


def test_a_tokenizer_that_is_saved_during_a_run_is_listed_in_that_run(workspace):
    def draw():
        before = session.tokenizer_names()
        save_named(load_tokenizer("bytes"), "mine", workspace)
        return set(session.tokenizer_names()) - set(before)

    assert run(draw)[0] == {"mine"}
