"""The Train page's form is its URL, trains what `train` would, and its list follows other tabs."""

import re

import pytest
from streamlit.testing.v1 import AppTest

from mmkit.corpus.corpus import SAMPLE, Corpus
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import delete_named, save_named, saved_tokenizers
from mmkit.training.train import TrainOptions, train
from mmkit.ui import jobs
from mmkit.ui.preferences import Preferences, write_preferences

SOURCES = tuple(str(SAMPLE / "train" / name) for name in ("chat.txt", "news.txt"))


def page():
    import streamlit as st

    from mmkit.ui import session, url
    from mmkit.ui.train.page import train_page

    session.refresh()
    url.enter("train")
    train_page()
    st.session_state["picked"] = url.get_all("tok")


@pytest.fixture(autouse=True)
def jobs_run_here(monkeypatch):
    """A worker process would cost seconds. The browser tests use real ones."""
    results = {}
    monkeypatch.setattr(
        jobs.Action, "start", lambda job: results.update({job._inputs_key: job._task(**job._arguments)})
    )
    monkeypatch.setattr(jobs.Action, "result", lambda job: results.get(job._inputs_key))
    monkeypatch.setattr("mmkit.ui.measures.side_by_side.computed", lambda task, quick, **given: task(**given))


def opened(**query):
    app = AppTest.from_function(page, default_timeout=90)
    app.query_params.update(query)
    assert not app.run().exception
    return app


def click(app, label):
    next(button for button in app.button if button.label.startswith(label)).click()
    assert not app.run().exception


def shown(app):
    return " ".join(element.proto.body for element in app.get("html"))


def compared(app):
    return list(dict.fromkeys(re.findall(r'data-tokenizer="([^"]+)"', shown(app))))


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({"pattern": "cl100k", "digits": "single"}, {"pattern": "cl100k", "digits": "single"}),
        ({"pattern": "regex", "regex": r"\S+|\s"}, {"pattern": r"\S+|\s"}),
        ({"more": "<a> <b>", "reserve": "3"}, {"add_special_tokens": ["<a>", "<b>"], "reserve": 3}),
        ({"special": "<s> </s>", "frequency": "3"}, {"special_tokens": ["<s>", "</s>"], "min_frequency": 3}),
        ({"recipe": "roberta", "normalizer": "none"}, {"recipe": "roberta", "normalizer": "none"}),
    ],
)
def test_a_url_trains_what_the_library_does(query, options):
    app = opened(size="0.5k", name="mine", **query)
    assert any("Set under More options" in caption.value for caption in app.caption)
    click(app, "Train")
    assert load_tokenizer("mine").source == train(500, options=TrainOptions(**options)).source


def test_like_takes_the_place_of_the_special_tokens(workspace):
    save_named(
        other := train(300, options=TrainOptions(special_tokens=["<pad>", "<eos>"])), "other", workspace
    )
    click(opened(size="400", like="other", special="<unused>"), "Train")
    assert load_tokenizer("ours-400").source == train(400, options=TrainOptions(like=other)).source


def test_a_mix_is_trained_with_its_shares_and_reported_by_source(workspace):
    write_preferences(workspace, Preferences(Corpus(train=SOURCES)))
    app = opened(size="400", mix="true", share1="0", share2="10")
    click(app, "Train")
    assert "mm-error" in shown(app) and not saved_tokenizers(workspace)
    next(box for box in app.number_input if "chat" in box.label).set_value(90.0)
    click(app, "Train")
    mixed = Corpus(mix=dict(zip(SOURCES, (9, 1), strict=True)))
    assert load_tokenizer("ours-400").source == train(400, mixed).source
    assert re.search(r">chat</td><td[^>]*>90.0%", shown(app))


def test_a_size_that_cannot_be_read_starts_nothing(workspace):
    click(app := opened(size="many"), "Train")
    assert "“many”" in shown(app) and not saved_tokenizers(workspace)


def test_the_comparison_is_what_the_picker_holds():
    click(app := opened(size="300"), "Train")
    assert compared(app) == ["bytes", "sample-1024", "ours-300"]
    app.multiselect[0].set_value(["sample-1024"]).run()
    assert compared(app) == ["sample-1024"]
    click(app, "Compare")
    assert compared(app) == ["sample-1024", "ours-300"]


def test_a_tiny_validation_text_gives_a_caution_and_no_ranking(workspace, tmp_path):
    (tmp_path / "val.txt").write_text("짧은 글", encoding="utf-8")
    write_preferences(workspace, Preferences(Corpus(train=SOURCES, val=str(tmp_path / "val.txt"))))
    assert "too short to name a winner" in (text := shown(opened())) and "fewest tokens" not in text


def test_renaming_keeps_a_tokenizer_picked_and_names_what_is_wrong(workspace):
    save_named(train(300), "old", workspace)
    app = opened(tok=["bytes", "old"], saved="true")
    for name, said in (("bytes", "mm-error"), ("새 이름", 'data-tokenizer="새 이름"')):
        app.text_input(key="new-name-old").set_value(name)
        click(app, "Save the name")
        assert said in shown(app)
    assert (list(saved_tokenizers(workspace)), app.session_state["picked"]) == (
        ["새 이름"],
        ["bytes", "새 이름"],
    )
    delete_named("새 이름", workspace)
    click(app, "Delete")
    assert "no longer saved" in shown(app)
