"""Whole adaptations of tiny models, with plain transformers as the oracle."""

import json
import math
from types import SimpleNamespace

import pytest

import mmkit
from mmkit.adaptation.outcome import Adaptation, read_adaptation
from mmkit.adaptation.running import adapt
from mmkit.adaptation.texts import read_texts, scored_text
from mmkit.progress import silent
from tests.adaptation.models import write_model

SAMPLE = mmkit.Corpus("sample")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def plain_figures(folder, pieces):
    """Tokens, bits per byte and parameters, by transformers' own tokenizer and loss."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    tokens, nats = 0, 0.0
    for piece in pieces:
        ids = tokenizer.encode(piece, add_special_tokens=False)
        inputs = torch.tensor([[tokenizer.bos_token_id, *ids]])
        tokens, nats = tokens + len(ids), nats + network(inputs, labels=inputs).loss.item() * len(ids)
    return tokens, nats / math.log(2) / len("".join(pieces).encode()), network.num_parameters()


@pytest.mark.parametrize(
    ("kind", "dtype"), [("untied", "float32"), ("tied", "bfloat16"), ("gpt2", "float32")]
)
def test_the_folder_loads_in_transformers_and_scores_as_reported(tmp_path, kind, dtype):
    model, out = write_model(tmp_path / "model", kind, dtype), tmp_path / "out"
    untouched = contents(model)
    result = mmkit.adapt(model, out, add=64, minutes=0.5)
    assert contents(model) == untouched

    text = scored_text(read_texts(SAMPLE, silent).held_out, 1024)
    for folder, scores in ((model, result.before), (out, result.after)):
        reported = scores.korean_tokens, scores.korean_bits_per_byte, scores.parameters
        assert reported == pytest.approx(plain_figures(folder, text.korean), rel=1e-3)
    assert result.after.english_bits_per_byte == pytest.approx(plain_figures(out, text.english)[1], rel=1e-3)
    assert result.after.parameters - result.before.parameters == 64 * 32 * (2 if kind == "untied" else 1)
    assert result.after.korean_tokens < 0.8 * result.before.korean_tokens
    assert result.after.korean_bits_per_byte < result.checkpoints[0].korean_bits_per_byte - 0.01
    assert result.after.korean_bits_per_byte == pytest.approx(result.best.korean_bits_per_byte, rel=2e-3)
    assert json.loads((out / "config.json").read_bytes())["dtype"] == dtype
    old, new = mmkit.load_tokenizer(model), mmkit.load_tokenizer(out)
    assert old.encode_batch(text.english) == new.encode_batch(text.english)
    assert read_adaptation(out) == result


def test_a_stopped_run_keeps_its_best_and_goes_on_and_so_does_a_longer_one(model, tmp_path):
    out = tmp_path / "out"

    def stop(step):
        if isinstance(step.detail, Adaptation) and len(step.detail.checkpoints) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt(str(model), out, SAMPLE, add=64, minutes=0.5, progress=stop)
    stopped = read_adaptation(out)
    assert (stopped.finished, len(stopped.checkpoints)) == (False, 3)
    assert "stopped before its end" in (out / "README.md").read_text(encoding="utf-8")
    korean = scored_text(read_texts(SAMPLE, silent).held_out, 1024).korean
    assert plain_figures(out, korean)[1] == pytest.approx(stopped.best.korean_bits_per_byte, rel=1e-3)

    done = mmkit.adapt(model, out, add=64, minutes=0.5)
    assert (done.finished, done.checkpoints[:3]) == (True, stopped.checkpoints)
    assert done.checkpoints[-1].seconds == pytest.approx(30, abs=1)
    assert done.after.korean_bits_per_byte < stopped.after.korean_bits_per_byte

    assert done.looks_like(str(model), "sample", 64)
    assert not done.looks_like("another/model", "sample", 64)
    assert not done.looks_like(str(model), "sample", 32)

    stored = contents(out)
    assert mmkit.adapt(model, out, add=64, minutes=0.5) == done
    with pytest.raises(mmkit.InputError, match="other new tokens"):
        mmkit.adapt(model, out, add=32, minutes=0.5)
    assert contents(out) == stored

    longer = mmkit.adapt(model, out, add=64, minutes=0.7)
    assert longer.checkpoints[: len(done.checkpoints)] == done.checkpoints
    assert longer.checkpoints[-1].seconds == pytest.approx(42, abs=1)

    (out / "adaptation_state.pt").write_bytes(b"cut short")
    with pytest.raises(mmkit.InputError, match="still whole"):
        mmkit.adapt(model, out, add=64, minutes=1)


def test_the_command_takes_an_earlier_extension_and_reports_in_json_and_the_card(mm, model, tmp_path):
    extended = mmkit.save_tokenizer(mmkit.extend(model, 40), tmp_path / "extended")
    command = "adapt", model, tmp_path / "out", "--tokenizer", extended, "--minutes", 0.1
    prompt = "--prompt", "<b>|안녕*"
    result = mm(*command, *prompt, "--json").json
    assert (result["new_tokens"], result["device"], result["finished"]) == (40, "cpu", True)
    assert mmkit.load_tokenizer(tmp_path / "out").sha256 == mmkit.load_tokenizer(extended).sha256
    card, printed = (tmp_path / "out" / "README.md").read_text(encoding="utf-8"), mm(*command, *prompt).out
    for shown in (card, printed):
        assert result["verdict"] in shown
        for scores in (result["before"], result["after"]):
            assert f"{scores['korean_bits_per_byte']:.3f}" in shown
            assert f"{scores['korean_chars_per_second']:,.1f}" in shown
    assert r"\<b\>\|안녕\*" in card


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--minutes", 0], "more than 0"),
        (["--minutes", "nan"], "more than 0"),
        (["--prompt", " "], "prompt is empty"),
        (["--add", 8, "--tokenizer", "bytes"], "Give one of them"),
        (["--tokenizer", "sample-1024"], "extension"),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(mm, model, tmp_path, options, says):
    ran = mm("adapt", model, tmp_path / "out", *options)
    assert (ran.status, says in " ".join(ran.err.split()), (tmp_path / "out").exists()) == (2, True, False)


def test_folders_that_are_not_ours_are_refused(model, tmp_path):
    for out in (model, model / "inside"):
        with pytest.raises(mmkit.InputError, match="folder"):
            mmkit.adapt(model, out)
    with pytest.raises(mmkit.InputError, match="already holds other files"):
        mmkit.adapt(model, tmp_path)


def test_models_that_cannot_be_adapted_are_refused_before_their_weights_are_read(
    model, tmp_path, monkeypatch
):
    (model / "model.safetensors").unlink()
    out, config = tmp_path / "out", json.loads((model / "config.json").read_bytes())
    for change, says in (
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "does not predict the next token"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantised"),
        ({"vocab_size": 300}, "do not fit together"),
        ({"vocab_size": 10**6, "hidden_size": 2**16}, "GiB is free"),
    ):
        (model / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(mmkit.InputError, match=says):
            mmkit.adapt(model, out)
    (model / "config.json").write_text(json.dumps(config))
    with monkeypatch.context() as patch:
        patch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**20, total=2**34))
        with pytest.raises(mmkit.InputError, match="GiB is free"):
            mmkit.adapt(model, out)
    mmkit.save_tokenizer(mmkit.train(2500, recipe="bert"), model)
    with pytest.raises(mmkit.InputError, match="BPE"):
        mmkit.adapt(model, out)
    assert not out.exists()
