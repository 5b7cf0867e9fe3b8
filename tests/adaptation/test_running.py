"""Whole adaptations of tiny models, with plain transformers as the oracle."""

import json
import math
import re
from types import SimpleNamespace

import pytest

import mmkit
from mmkit.adaptation import hardware, scoring
from mmkit.adaptation.chats import chat_frame
from mmkit.adaptation.outcome import Adaptation, AdaptOptions, read_adaptation
from mmkit.adaptation.running import adapt, was_chosen
from mmkit.adaptation.texts import read_texts, token_ids
from mmkit.progress import silent
from tests.adaptation.models import write_model

SAMPLE = mmkit.Corpus("sample")
pytestmark = pytest.mark.filterwarnings("ignore::mmkit.findings.FindingWarning")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def texts_of(corpus=SAMPLE):
    return read_texts(corpus, mmkit.load_tokenizer("bytes"), 1024, silent)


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
    ("kind", "dtype"),
    [("untied", "float32"), ("tied", "bfloat16"), ("gpt2", "float32"), ("gemma4", "float32")],
)
def test_the_folder_loads_in_transformers_and_scores_as_reported(tmp_path, kind, dtype):
    model, out = write_model(tmp_path / "model", kind, dtype), tmp_path / "out"
    untouched = contents(model)
    result = mmkit.adapt(model, out, add=64, minutes=0.5)
    assert contents(model) == untouched
    assert (out / "model.safetensors").stat().st_mode == (out / "config.json").stat().st_mode

    text = texts_of().report
    for folder, scores in ((model, result.before), (out, result.after)):
        reported = scores.korean_tokens, scores.korean_bits_per_byte, scores.parameters
        assert reported == pytest.approx(plain_figures(folder, text.korean), rel=1e-3)
    assert result.after.english_bits_per_byte == pytest.approx(plain_figures(out, text.english)[1], rel=1e-3)
    assert result.after.parameters - result.before.parameters == 64 * {"untied": 64, "gemma4": 40}.get(
        kind, 32
    )
    assert result.after.korean_tokens < 0.8 * result.before.korean_tokens
    assert result.best.korean_bits_per_byte < result.checkpoints[0].korean_bits_per_byte - 0.01
    chosen_on = plain_figures(out, texts_of().choice.korean)[1]
    assert chosen_on == pytest.approx(result.best.korean_bits_per_byte, rel=2e-3)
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
        adapt(str(model), out, SAMPLE, AdaptOptions(64, 0.25), progress=stop)
    stopped = read_adaptation(out)
    assert (stopped.finished, len(stopped.checkpoints)) == (False, 3)
    assert "stopped before its end" in (out / "README.md").read_text(encoding="utf-8")
    korean = texts_of().choice.korean
    assert plain_figures(out, korean)[1] == pytest.approx(stopped.best.korean_bits_per_byte, rel=1e-3)

    done = mmkit.adapt(model, out, add=64, minutes=0.25)
    assert (done.finished, done.checkpoints[:3]) == (True, stopped.checkpoints)
    assert done.checkpoints[-1].seconds == pytest.approx(15, abs=1)
    assert done.best.korean_bits_per_byte < stopped.after.korean_bits_per_byte

    assert was_chosen(done, out, str(model), SAMPLE, AdaptOptions(64), None)
    assert not was_chosen(done, out, "another/model", SAMPLE, AdaptOptions(64), None)
    assert not was_chosen(done, out, str(model), SAMPLE, AdaptOptions(32), None)

    stored = contents(out)
    assert mmkit.adapt(model, out, add=64, minutes=0.25) == done
    with pytest.raises(mmkit.InputError, match="other new tokens"):
        mmkit.adapt(model, out, add=32, minutes=0.25)
    assert contents(out) == stored

    longer = mmkit.adapt(model, out, add=64, minutes=0.3)
    assert longer.checkpoints[: len(done.checkpoints)] == done.checkpoints
    assert longer.checkpoints[-1].seconds == pytest.approx(18, abs=1)

    (out / "adaptation_state.pt").write_bytes(b"cut short")
    with pytest.raises(mmkit.InputError, match="still whole"):
        mmkit.adapt(model, out, add=64, minutes=1)


def test_the_reported_text_is_never_chosen_on_or_learnt(pinned_data):
    texts = texts_of()
    lines = [
        set("".join(pieces).splitlines()) for pieces in (*vars(texts.report).values(), texts.choice.korean)
    ]
    lines += [set("".join(texts.choice.english).splitlines()), set(texts.training.texts)]
    assert all(lines)
    assert sum(map(len, lines)) == len(set().union(*lines))
    assert texts.other_kind == "news"
    news = next(pinned_data.rglob("*ref.kor.txt"))
    assert texts_of(mmkit.Corpus(train=news)).other_kind == "sample"


def test_a_control_is_added_to_a_finished_run_and_leaves_its_model_alone(mm, model, tmp_path):
    lines = list(SAMPLE.texts("train"))
    (tmp_path / "own.txt").write_text("\n".join(lines[::4]), encoding="utf-8")
    command = "adapt", model, tmp_path / "out", "--train", tmp_path / "own.txt", "--add", 16, "--minutes", 0.2
    first, weights = mm(*command, "--json").json, contents(tmp_path / "out")["model.safetensors"]
    second = mm(*command, "--control", "--json").json
    assert contents(tmp_path / "out")["model.safetensors"] == weights
    assert (first["control"], first["other_kind"], second["checkpoints"]) == (
        None,
        "sample",
        first["checkpoints"],
    )
    control, before = second["control"], second["before"]
    assert (control["korean_tokens"], control["parameters"]) == (
        before["korean_tokens"],
        before["parameters"],
    )
    assert control["korean_bits_per_byte"] < before["korean_bits_per_byte"] - 0.01
    assert second["control_share"] == pytest.approx(1, abs=0.2)
    other = texts_of(mmkit.Corpus(train=tmp_path / "own.txt")).report.other_korean
    assert before["other_korean_bits_per_byte"] == pytest.approx(plain_figures(model, other)[1], rel=1e-3)
    assert "Control" in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")


def test_chats_are_laid_out_as_transformers_does_and_their_ends_are_counted(model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    frame, network = chat_frame(mmkit.load_tokenizer(model)), AutoModelForCausalLM.from_pretrained(model)
    theirs, chat = AutoTokenizer.from_pretrained(model), frame.exchange("안녕?", "Hello.")
    text = theirs.apply_chat_template(
        [{"role": "user", "content": "안녕?"}], tokenize=False, add_generation_prompt=True
    )
    assert chat.prompt == theirs.encode(text, add_special_tokens=False)
    assert theirs.decode(chat.reply) == "Hello.<|im_end|>"
    network.lm_head = torch.nn.Linear(32, 400)
    for bias, ended in ((100, 8), (-100, 0)):
        network.lm_head.bias.data[chat.reply[-1]] = bias
        assert scoring.replies_ended(network, frame, lambda: None) == ended


def test_spare_rows_are_taken_by_the_new_tokens(tmp_path):
    result = mmkit.adapt(
        write_model(tmp_path / "model", spare_rows=2000), tmp_path / "out", add=8, minutes=0.02
    )
    assert (result.new_tokens, result.after.parameters) == (8, result.before.parameters)


@pytest.mark.parametrize(
    ("stored", "version", "macos_14", "used"),
    [
        ("float16", "2.7.1", True, "float32"),
        ("float16", "2.10.0", False, "float16"),
        ("bfloat16", "2.10.0", False, "float32"),
        ("bfloat16", "2.6.0", True, "bfloat16"),
    ],
)
def test_an_apple_gpu_gets_only_a_precision_that_it_can_train_in(
    monkeypatch, stored, version, macos_14, used
):
    import torch

    monkeypatch.setattr(hardware, "best_device", lambda: "mps")
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: macos_14)
    assert hardware.choose_hardware(SimpleNamespace(dtype=getattr(torch, stored))).dtype == getattr(
        torch, used
    )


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


def test_no_model_is_written_over(mm, model, tmp_path):
    other, adapted = write_model(tmp_path / "other"), tmp_path / "adapted"
    extended = mmkit.save_tokenizer(mmkit.extend(model, 8), tmp_path / "extended")
    mmkit.adapt(model, adapted, add=8, minutes=0.02)
    before = {folder: contents(folder) for folder in (model, other, adapted)}
    for command in (
        ("adapt", model, model, "--force"),
        ("adapt", model, model / "inside"),
        ("adapt", model, other),
        ("adapt", model, adapted, "--add", 9),
        ("convert", extended, adapted, "--weights", model),
        ("convert", extended, model, "--weights", model, "--force"),
    ):
        assert mm(*command).status == 2, command
    assert {folder: contents(folder) for folder in before} == before
    assert (
        mm("adapt", model, adapted, "--add", 9, "--minutes", 0.02, "--force", "--json").json["new_tokens"]
        == 9
    )


def test_nothing_private_is_learnt_or_written_and_korean_is_scored_alone(model, tmp_path, monkeypatch):
    sentences, english = list(SAMPLE.texts("train"))[:60], "This line is not Korean, and is not scored."
    chats = [f"{each}\n담당 선우가람 / 010 5531 9042" for each in sentences]
    (tmp_path / "train.jsonl").write_text("\n".join(json.dumps({"text": each}) for each in chats))
    (tmp_path / "val.txt").write_text(f"오늘은 바람이 차갑다.\n{english}", encoding="utf-8")
    corpus, out = mmkit.Corpus(train=tmp_path / "train.jsonl", val=tmp_path / "val.txt"), tmp_path / "out"
    learnt = []
    monkeypatch.setattr(
        "mmkit.adaptation.training.token_ids", lambda *given: learnt.extend(given[1]) or token_ids(*given)
    )
    monkeypatch.setattr(
        "mmkit.adaptation.scoring.continuation", lambda m, t, *_: sentences[0] * (t.vocab_size > 400)
    )
    result = mmkit.adapt(model, out, corpus, add=64, minutes=0.02)
    assert sentences[0] in "".join(learnt)
    assert not re.search("가람|5531", "".join(learnt))
    assert "recipes.personal_passed_over" in [each.key for each in result.findings]
    assert result.held_out_bytes == len("오늘은 바람이 차갑다.\n".encode())
    assert "trained_on.npy" not in (files := contents(out))
    for private in (str(tmp_path), "가람", sentences[0]):
        assert [name for name, content in files.items() if private.encode() in content] == []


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
