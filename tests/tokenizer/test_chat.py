from itertools import compress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Template

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE, LAB_CONFIG, bytes_tokenizer
from mmkit.tokenizer.chat import ROLES, chatml, render_chat, reply_mask
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.kinds import kind
from tests.tokenizer.oracles import auto, write

CONTENTS = st.sampled_from(["", "안녕", "assistant\n네", " 들여쓰기\n"]) | st.text("가나 ab").map(str.strip)
TURNS = st.lists(st.tuples(st.sampled_from(ROLES), CONTENTS), min_size=1, max_size=4)
CHAT = [("user", "네"), ("assistant", " 네 "), ("user", "또"), ("assistant", "끝")]
BRACKETS = """{{ bos_token }}
{% for m in messages %}
    {% if m.role == 'system' %}{{ raise_exception('No system turns') }}{% endif %}
    {% if m.role == 'user' %}[INST] {{ m.content | tojson }} [/INST]{% continue %}{% endif %}
 {{ m.content | trim }} {{ eos_token }}
{% endfor %}"""


def with_template(template):
    return bytes_tokenizer().changed(config=LAB_CONFIG | {"chat_template": template})


def messages(turns):
    return [{"role": role, "content": content} for role, content in turns]


def counted(tokenizer, turns):
    chat = render_chat(tokenizer, turns)
    ids, mask = tokenizer.encode(chat.text), reply_mask(tokenizer, chat)
    assert len(mask) == len(ids)
    return tokenizer.decode(list(compress(ids, mask)))


@given(TURNS)
def test_chatml_is_what_the_saved_template_writes(turns):
    assert chatml(turns) == Template(CHATML_TEMPLATE).render(messages=messages(turns))


@pytest.mark.parametrize("name", ["bytes", "sample-1024"])
@given(TURNS)
def test_the_loss_counts_replies_and_their_end(name, turns):
    replies = "".join(f"{content}<|im_end|>" for role, content in turns if role == "assistant")
    assert counted(kind(name), turns) == replies


def test_minimind_equals_apply_chat_template(minimind, shared_data):
    theirs = auto(shared_data / "jingyaogong/minimind/model")

    @given(TURNS)
    def same(turns):
        ids = theirs.apply_chat_template(messages(turns), return_dict=False)
        assert minimind.encode(render_chat(minimind, turns).text) == ids

    same()
    assert counted(minimind, CHAT[2:]) == "<think>\n\n</think>\n\n끝<|im_end|>"


def test_a_template_file_comes_before_the_config_and_is_kept_by_saving(tmp_path):
    folder = write(save_tokenizer(bytes_tokenizer(), tmp_path / "model"), {"chat_template.jinja": BRACKETS})
    ours = load_tokenizer(folder)
    for place in (folder, save_tokenizer(ours, tmp_path / "saved")):
        assert render_chat(ours, CHAT).text == auto(place).apply_chat_template(messages(CHAT), tokenize=False)
    assert counted(ours, CHAT) == "네 <|im_end|>끝 <|im_end|>"


def test_a_token_that_opens_the_next_turn_is_not_counted():
    template = "{% for m in messages %}{{ bos_token + m.role + ': ' + m.content }}{% endfor %}"
    assert counted(with_template([{"name": "default", "template": template}]), CHAT) == " 네 끝"


def test_generation_blocks_say_what_is_counted(tmp_path):
    ours = with_template(
        "{% for m in messages %}{{ m.role }}{% if m.role == 'assistant' %}"
        "{% generation %}:{{ m.content + eos_token }}{% endgeneration %}{% endif %}{% endfor %}"
    )
    theirs = auto(save_tokenizer(ours, tmp_path)).apply_chat_template(
        messages(CHAT), return_dict=True, return_assistant_tokens_mask=True
    )
    assert reply_mask(ours, render_chat(ours, CHAT)) == theirs["assistant_masks"]


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (BRACKETS, "No system turns"),
        ("{% if %}", "does not accept"),
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "stopped after"),
        ("{% for a in range(99999) %}{{ 'x' * 99999 }}{% endfor %}", "wrote more than"),
        ("{% set a = eos_token * 10**7 %}{{ (a + a).count('x') }}", "too much memory"),
        ("x" * 200_001, "longer than"),
    ],
    ids=range(8),
)
def test_a_template_that_fails_or_passes_a_limit_is_a_message_and_the_next_one_runs(
    monkeypatch, template, words
):
    fine = with_template("{{ messages[0].content }}")
    assert render_chat(fine, CHAT).text == "네"
    with monkeypatch.context() as patch, pytest.raises(InputError, match=words):
        patch.setattr(limits, "MAX_TEMPLATE_SECONDS", 0.3)
        patch.setattr(limits, "MAX_TEMPLATE_MEMORY_BYTES", 60 * 2**20)
        render_chat(with_template(template), [("system", "네")])
    assert render_chat(fine, CHAT).text == "네"


def test_a_marker_typed_inside_a_reply_ends_it():
    assert counted(kind("bytes"), [("assistant", "가<|im_end|>나")]) == "가<|im_end|>"


def test_without_a_template_it_is_chatml_and_without_its_markers_there_is_no_mask():
    chat = render_chat(kind("roberta"), CHAT)
    assert (chat.text, chat.own_template, reply_mask(kind("roberta"), chat)) == (chatml(CHAT), False, None)
