import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from mmkit.model.config import MiniMindConfig, flops_per_token
from mmkit.model.network import IGNORE, new_model
from mmkit.race import text, training
from mmkit.race.outcome import Budget
from mmkit.tokenizer.load import load_tokenizer
from tests.model.conftest import qwen3_like

TINY = MiniMindConfig(16, 1, 259, 2, 1)
TRAINING = [f"{n}번 버스가 곧 도착합니다." for n in range(50)]
HELD_OUT = ["77번 버스가 곧 도착합니다."]


def run(name, budget, held_out=HELD_OUT):
    tokenizer = load_tokenizer(name)
    model = new_model(replace(TINY, vocab_size=tokenizer.vocab_size), seed=0)
    return model, list(
        training.train_and_score(model, tokenizer, TRAINING, held_out, budget, 0, lambda share: None)
    )


@given(st.integers(2, 700), st.sampled_from([0, training.LEAD_IN_TOKENS]))
@example(training.WINDOW_TOKENS + 1, training.LEAD_IN_TOKENS)
@example(training.WINDOW_TOKENS + 2, training.LEAD_IN_TOKENS)
def test_every_token_is_scored_once_after_the_one_before_it(length, lead_in):
    inputs, targets = training.windows(np.arange(length), lead_in)
    scored = targets != IGNORE
    assert targets[scored].tolist() == list(range(1, length))
    assert torch.equal(inputs[scored] + 1, targets[scored])


def test_a_model_that_knows_nothing_pays_log2_of_the_vocabulary_a_token():
    model = new_model(TINY)
    torch.nn.init.zeros_(model.lm_head.weight)
    assert training.total_bits(model, np.arange(1501) % 259) == pytest.approx(1500 * math.log2(259))


def test_training_follows_qwen3_step_for_step():
    ours = new_model(TINY, seed=0)
    qwen = qwen3_like(ours)
    optimisers = training.new_optimiser(ours), training.new_optimiser(qwen)
    for ids in np.random.default_rng(0).zipf(1.5, (8, training.BATCH_TOKENS + 1)) % 259:
        inputs, targets = training.windows(ids)
        theirs = training.descend(
            optimisers[1], qwen(inputs, labels=targets, shift_labels=targets).loss, 0.01
        )
        assert training.train_step(ours, optimisers[0], ids, 0.01) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("name", ["bytes", "sample-1024"])
def test_text_and_compute_budgets_are_met_to_the_token(name):
    _, points = run(name, Budget("text", 0.005))
    assert 5_000 <= points[-1].text_bytes < 5_000 + 20
    model, points = run(name, Budget("compute", 2e-4))
    price = flops_per_token(model.config, training.WINDOW_TOKENS, training=True)
    assert points[-1].tokens == math.ceil(2e8 / price)


def test_the_score_is_qwen3s_loss_over_the_texts_bytes():
    model, points = run("sample-1024", Budget("text", 0.02))
    ids = torch.tensor([load_tokenizer("sample-1024").encode(f"\n{HELD_OUT[0]}\n")])
    nats = qwen3_like(model)(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    expected = nats / math.log(2) / len(f"{HELD_OUT[0]}\n".encode())
    assert points[-1].bits_per_byte == pytest.approx(expected, rel=1e-5)
    assert points[-1].bits_per_byte < points[0].bits_per_byte


def test_a_model_that_got_worse_is_left_at_its_best():
    held_out, tokenizer = ["QWERTYUIOPASDFGH"], load_tokenizer("bytes")
    model, points = run("bytes", Budget("text", 0.02), held_out)
    best = min(point.bits_per_byte for point in points)
    assert best < points[-1].bits_per_byte
    ids = np.array([text.first_id(tokenizer), *text.encode(tokenizer, held_out)])
    assert training.total_bits(model, ids) / 17 == pytest.approx(best)


def test_a_sample_shows_stray_bytes_in_hex_and_drops_a_character_cut_by_the_limit(monkeypatch):
    tokenizer = load_tokenizer("bytes")
    ids = tokenizer.encode("안")[:1] + tokenizer.encode("녕" * 100)
    monkeypatch.setattr(training, "generate", lambda *arguments: iter(ids))
    assert training.write_sample(None, tokenizer, 0) == "⟨EC⟩" + "녕" * ((training.SAMPLE_BYTES - 1) // 3)
