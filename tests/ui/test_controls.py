"""Each kind of control reads its value from the URL, and puts a change back."""

import pytest
from streamlit.testing.v1 import AppTest

DEFAULTS = {"one": "a", "mode": 1, "many": ["a"], "on": True, "count": 5, "share": 0.5, "words": "글"}


def page():
    import streamlit as st

    from mmkit.ui import controls, folds, session, url

    session.refresh()
    url.enter("page")
    st.session_state["shown"] = {
        "one": controls.selectbox("one", "one", "abc", format_func=str.upper),
        "mode": controls.segmented("mode", "mode", (1, 2)),
        "many": controls.multiselect("many", "many", "abc", ["a"], max_selections=2),
        "on": controls.toggle("on", "on", True),
        "count": controls.number("count", "count", 5, 1, 9),
        "share": controls.number("share", "share", 0.5),
        "words": controls.text("words", "words", "글"),
    }
    st.session_state["open"] = [
        controls.tabs("tab", {"first": "First", "second": "Second"})[1].open,
        folds.fold("more", "more", holds=["tab"]).open,
    ]
    st.session_state["address bar"] = {name: url.get_all(name) for name in st.session_state["shown"]}
    st.session_state["refused"] = dict(url.refusals())


def opened(**query):
    app = AppTest.from_function(page, default_timeout=60)
    app.query_params.update(query)
    assert not app.run().exception
    return app


def url_of(app):
    return {name: texts for name, texts in app.session_state["address bar"].items() if texts is not None}


def test_changes_open_the_same_elsewhere_and_defaults_are_left_out():
    app = opened()
    assert (app.session_state["shown"], url_of(app), app.session_state["open"]) == (
        DEFAULTS,
        {},
        [False] * 2,
    )
    app.selectbox[0].set_value("b")
    app.multiselect[0].set_value([])
    app.toggle[0].set_value(False)
    app.number_input[0].set_value(9)
    app.number_input[1].set_value(0.25)
    app.text_input[0].set_value("")
    changed = {"one": ["b"], "many": [""], "on": ["false"], "count": ["9"], "share": ["0.25"], "words": [""]}
    assert url_of(app.run()) == changed
    other = opened(**changed, tab="second", more="true")
    assert (other.session_state["shown"], other.session_state["open"]) == (
        app.session_state["shown"],
        [True] * 2,
    )
    app.selectbox[0].set_value("a")
    assert "one" not in url_of(app.run())


@pytest.mark.parametrize("bad", ["B", "nan", "1e999", "9" * 5000])
def test_a_bad_value_gives_the_default_and_is_named(bad):
    query = dict.fromkeys(set(DEFAULTS) - {"words"}, bad)
    app = opened(**query)
    assert (app.session_state["shown"], app.session_state["refused"]) == (DEFAULTS, query)


def test_of_a_list_what_can_be_used_is_kept():
    app = opened(many=["c", "x", "c", "b", "a"])
    assert (app.session_state["shown"]["many"], app.session_state["refused"]) == (
        ["c", "b"],
        {"many": "x, a"},
    )


def test_a_browser_that_missed_the_first_run_starts_at_the_urls_values():
    app = opened(one="c", many=["b", "c"], on="false", count="7", words="말").run()
    widgets = (app.selectbox, app.multiselect, app.toggle, app.number_input, app.text_input)
    assert [kind[0].proto.default for kind in widgets] == [2, [1, 2], False, 7, "말"]


def interrupted_page():
    import streamlit as st

    from mmkit.ui import controls, session, url

    session.refresh()
    controls.finish_changes()
    url.enter("page")
    st.session_state["on"] = controls.toggle("on", "on")


def test_a_change_whose_callback_was_cut_short_is_not_lost():
    app = AppTest.from_function(interrupted_page, default_timeout=60).run()
    app.session_state[app.toggle[0].key] = True  # the widget has its new value, and no callback will come
    assert app.run().session_state["on"] is True


def test_a_link_opens_the_fold_that_holds_its_value_unless_it_was_closed():
    assert opened(tab="second").session_state["open"] == [True, True]
    assert opened(tab="second", more="false").session_state["open"] == [True, False]
