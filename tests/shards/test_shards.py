import hashlib
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tokenizers

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError
from mmkit.measure import chunks, encoding
from mmkit.shards import ShardOptions, write_shards
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from tests.model.conftest import one_thread  # noqa: F401
from tests.tokenizer.kinds import kind

OURS = kind("sample-1024")
DOCS = Path(__file__).resolve().parents[2] / "docs"


def stream(folder, part, dtype="<u2"):
    return [int(id_) for path in sorted(folder.glob(f"{part}-*.bin")) for id_ in np.fromfile(path, dtype)]


def plain_stream(tokenizer, texts, eos=2):
    oracle = tokenizers.Tokenizer.from_str(tokenizer.source)
    return [
        id_ for each in oracle.encode_batch(list(texts), add_special_tokens=False) for id_ in [*each.ids, eos]
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("fast_from", [0, 10**9])
def test_shards_hold_the_ids_of_plain_tokenizers(mm, tmp_path, monkeypatch, fast_from):
    monkeypatch.setattr(encoding, "FAST_FROM_CHARS", fast_from)
    printed = mm("encode", "sample-1024", tmp_path, "--shard-tokens", "10k", "--json").json
    manifest = json.loads((tmp_path / "manifest.json").read_text(encoding="utf-8"))
    assert printed == manifest
    assert (manifest["format_version"], manifest["dtype"], manifest["complete"]) == (1, "uint16", True)
    assert manifest["tokenizer_sha256"] == hashlib.sha256(OURS.source.encode()).hexdigest()
    for part, split in manifest["splits"].items():
        texts = list(Corpus().texts(part))
        assert stream(tmp_path, part) == plain_stream(OURS, texts)
        assert (split["records"], split["tokens"]) == (len(texts), len(stream(tmp_path, part)))
        assert {shard["tokens"] for shard in split["shards"][:-1]} <= {10_000}
        for number, shard in enumerate(split["shards"]):
            content = (tmp_path / f"{part}-{number:05d}.bin").read_bytes()
            assert (len(content), hashlib.sha256(content).hexdigest()) == (
                2 * shard["tokens"],
                shard["sha256"],
            )


@pytest.mark.parametrize("holdout", [0.05, 0.3])
def test_records_keep_the_files_order_although_their_sources_alternate(tmp_path, holdout):
    texts = [f"{number}번째 문장" for number in range(300)]
    lines = (json.dumps({"text": text, "source": "ab"[n % 2]}) + "\n" for n, text in enumerate(texts))
    (tmp_path / "글.jsonl").write_text("".join(lines), encoding="utf-8")
    corpus = Corpus(train=(str(tmp_path / "글.jsonl"),), holdout=holdout)
    write_shards(OURS, tmp_path / "out", corpus)
    held_out = set(corpus.texts("val"))
    assert stream(tmp_path / "out", "val") == plain_stream(OURS, [t for t in texts if t in held_out])
    assert stream(tmp_path / "out", "train") == plain_stream(OURS, [t for t in texts if t not in held_out])


@pytest.mark.parametrize(("largest_id", "dtype"), [(65_535, "uint16"), (65_536, "uint32")])
def test_the_type_fits_the_largest_id(tmp_path, largest_id, dtype):
    model = tokenizers.models.WordLevel({"끝": 0, "?": largest_id}, "?")
    tokenizer = Tokenizer("wide", tokenizers.Tokenizer(model).to_str())
    assert write_shards(tokenizer, tmp_path, Corpus(), ShardOptions(eos="끝")).manifest.dtype == dtype
    assert stream(tmp_path, "val", np.dtype(dtype).newbyteorder("<"))[:2] == [largest_id, 0]


def test_without_an_eos_it_asks_for_one(mm, tmp_path):
    saved, out = save_tokenizer(kind("wordpiece"), tmp_path / "bert.json"), tmp_path / "out"
    for options in ([], ["--eos", "</s>"]):
        ran = mm("encode", saved, out, *options)
        assert (ran.status, "--eos" in ran.err, "<s>" in ran.err, out.exists()) == (2, True, True, False)
    assert mm("encode", saved, out, "--eos", "<s>").status == 0
    assert stream(out, "val") == plain_stream(kind("wordpiece"), Corpus().texts("val"), eos=1)


@pytest.mark.parametrize("shard_tokens", [2, 5, 12, 50])
@pytest.mark.parametrize("bos", [False, True])
def test_a_run_goes_on_from_any_shard(tmp_path, shard_tokens, bos):
    (tmp_path / "글.txt").write_text("가\n나나나\nabc\n" * 2, encoding="utf-8")  # 4, 10 and 4 tokens with eos
    corpus, out = Corpus(val=(str(tmp_path / "글.txt"),), record="line"), tmp_path / "out"
    write_shards(kind("bytes"), out, corpus, ShardOptions(shard_tokens, bos=bos))
    whole = contents(out)
    for path in sorted(out.glob("*.bin")):
        path.unlink()
        write_shards(kind("bytes"), out, corpus, ShardOptions(shard_tokens, bos=bos))
        assert contents(out) == whole


KILLED = """
import os, pathlib, sys
from mmkit.cli.main import main
replace = pathlib.Path.replace
pathlib.Path.replace = lambda path, to: os._exit(9) if to.name == "train-00002.bin" else replace(path, to)
main(["encode", "sample-1024", sys.argv[1], "--shard-tokens", "5000"])
"""


def test_a_killed_run_keeps_its_whole_shards_and_encodes_only_the_rest(tmp_path, monkeypatch):
    whole = write_shards(OURS, tmp_path / "whole", Corpus(), ShardOptions(5000))
    out, encoded = tmp_path / "killed", []
    assert subprocess.run([sys.executable, "-c", KILLED, out], check=False).returncode == 9
    assert not json.loads((out / "manifest.json").read_text(encoding="utf-8"))["complete"]
    first = (out / "train-00001.bin").stat().st_ino
    monkeypatch.setattr(chunks, "CHUNK_CHARS", 1)
    encode = encoding.Encoder.__call__
    monkeypatch.setattr(
        encoding.Encoder, "__call__", lambda self, c: encoded.extend(c.texts) or encode(self, c)
    )
    write_shards(OURS, out, Corpus(), ShardOptions(5000))
    assert contents(out) == contents(tmp_path / "whole")
    assert (out / "train-00001.bin").stat().st_ino == first
    assert encoded[0] == list(Corpus().texts("train"))[whole.manifest.splits["train"].shards[1].next_record]


def test_other_work_in_the_folder_is_never_replaced(tmp_path):
    write_shards(OURS, tmp_path, Corpus())
    before = contents(tmp_path)
    for cause, tokenizer, corpus, options in [
        ("another tokenizer", kind("bytes"), Corpus(), {}),
        ("another corpus", OURS, Corpus(fraction=0.5), {}),
        ("another eos", OURS, Corpus(), {"eos": "<|endoftext|>"}),
        ("bos token", OURS, Corpus(), {"bos": True}),
        ("another shard size", OURS, Corpus(), {"shard_tokens": 9000}),
        ("at least one token", OURS, Corpus(), {"shard_tokens": 0}),
    ]:
        with pytest.raises(InputError, match=cause):
            write_shards(tokenizer, tmp_path, corpus, ShardOptions(**options))
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("train-00000.bin", "mine", "--force"),
        ("manifest.json", '{"format_version": 1}', "--force"),
        ("manifest.json", '{"format_version": 1, "shard_tokens": 5, "splits": {}, "dtype": 7}', "dtype"),
    ],
)
def test_a_foreign_or_damaged_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        write_shards(OURS, tmp_path, Corpus())
    assert contents(tmp_path) == {name: content.encode()}


def test_a_second_run_into_the_same_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="Another run"):
        write_shards(OURS, tmp_path, Corpus(), progress=lambda _: write_shards(OURS, tmp_path, Corpus()))


def test_force_replaces_other_shards_and_leaves_none_of_them(tmp_path):
    write_shards(OURS, tmp_path / "out", Corpus(), ShardOptions(9000))
    (tmp_path / "out/train-09999.bin").write_bytes(b"someone else's")
    mmkit.encode("bytes", tmp_path / "out", force=True)
    assert contents(tmp_path / "out") == contents(mmkit.encode("bytes", tmp_path / "fresh"))


def test_an_edited_shard_is_set_aside_and_written_again(tmp_path):
    write_shards(OURS, tmp_path, Corpus(), ShardOptions(20_000))
    whole = contents(tmp_path)
    (tmp_path / "train-00001.bin").write_bytes(b"edited")
    (finding,) = write_shards(OURS, tmp_path, Corpus(), ShardOptions(20_000)).findings
    assert contents(tmp_path) == whole | {finding.params["copy"]: b"edited"}


def documents(folder):
    texts = [f"{n}번 문서의 첫 줄\n둘째 줄\n\n다음 문단" for n in range(3)]
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    return texts


def test_a_text_file_is_one_document_unless_it_has_a_sentence_on_each_of_many_lines(mm, tmp_path):
    texts, lines = documents(tmp_path), [f"{n}번째 문장입니다." for n in range(3000)]
    (tmp_path / "sentences.txt").write_text("\n".join(lines), encoding="utf-8")
    for _ in range(2):  # the second run must not read the first one's output, which lies inside the corpus
        assert mm("encode", "sample-1024", tmp_path / "out", "--val", tmp_path).status == 0
        assert stream(tmp_path / "out", "val") == plain_stream(OURS, texts + lines)


def test_shards_by_lines_are_not_taken_for_documents(mm, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    documents(folder)
    command = ("encode", "bytes", tmp_path / "out", "--val", folder)
    assert mm(*command, "--record", "line", "--json").json["splits"]["val"]["records"] == 9
    assert mm(*command).status == 2


@pytest.mark.parametrize("is_complete", [True, False])
def test_a_corpus_that_has_changed_never_goes_on_from_the_earlier_shards(tmp_path, is_complete):
    (folder := tmp_path / "texts").mkdir()
    documents(folder)
    out = tmp_path / "out"
    manifest = write_shards(OURS, out, Corpus(val=folder), ShardOptions(20)).manifest
    replace(manifest, complete=is_complete).save(out)
    before = contents(out)
    (folder / "1.txt").write_text("다른 글", encoding="utf-8")
    with pytest.raises(InputError, match="another corpus"):
        write_shards(OURS, out, Corpus(val=folder), ShardOptions(20))
    assert contents(out) == before


@pytest.mark.parametrize("is_complete", [True, False])
def test_shards_that_hold_a_transcripts_markup_do_not_go_on_without_it(tmp_path, is_complete):
    (file := tmp_path / "a.txt").write_text("".join(f"{n}.pcm :: b/ 네 맞아요\n" for n in range(9)), "utf-8")
    corpus, out, size = Corpus(val=file), tmp_path / "out", ShardOptions(20)
    marked = write_shards(OURS, out, replace(corpus, format="text", record="line"), size).manifest
    replace(marked, record=None, complete=is_complete, corpus_fingerprint=corpus.fingerprint("val")).save(out)
    before = contents(out)
    with pytest.raises(InputError, match="an earlier release"):
        write_shards(OURS, out, corpus, size)
    assert contents(out) == before
    write_shards(OURS, out, corpus, size, force=True)
    assert stream(out, "val") == plain_stream(OURS, ["네 맞아요"] * 9)


def test_a_file_that_changes_during_the_run_leaves_no_complete_shards(tmp_path):
    (folder := tmp_path / "texts").mkdir()
    documents(folder)

    def change(_):
        (folder / "2.txt").write_text("다른 글", encoding="utf-8")

    with pytest.raises(InputError, match="changed"), corpus_run():
        write_shards(OURS, tmp_path / "out", Corpus(val=folder), ShardOptions(20), progress=change)
    assert b'"complete": true' not in contents(tmp_path / "out").get("manifest.json", b"")


def test_bos_frames_each_record_and_the_manifest_holds_no_path(mm, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    texts, saved = documents(folder), mmkit.save_tokenizer(OURS, tmp_path / "tok")
    manifest = mm("encode", saved, tmp_path / "a", "--val", folder, "--bos", "--json").json
    assert (manifest["bos_token"], manifest["bos_id"]) == ("<|im_start|>", 1)
    assert stream(tmp_path / "a", "val") == [
        id_ for text in texts for id_ in [1, *plain_stream(OURS, [text])]
    ]
    assert tmp_path.name.encode() not in contents(tmp_path / "a")["manifest.json"]
    assert contents(mmkit.encode(saved, tmp_path / "b", Corpus(val=folder), bos=True)) == contents(
        tmp_path / "a"
    )
    assert stream(mmkit.encode(saved, tmp_path / "c", Corpus(val=folder), bos="<|endoftext|>"), "val")[0] == 0
    ran = mm(
        "encode",
        save_tokenizer(kind("wordpiece"), tmp_path / "bert.json"),
        tmp_path / "d",
        "--eos",
        "<s>",
        "--bos",
    )
    assert (ran.status, "--bos-token" in ran.err) == (2, True)


def test_the_manuals_lines_train_the_small_model(tmp_path, monkeypatch):
    assert mmkit.encode("sample-1024", tmp_path / "shards", shard_tokens=20_000) == tmp_path / "shards"
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (DOCS / "shards.md").read_text(encoding="utf-8"), re.DOTALL
    ):
        exec(code, names)
    assert names["losses"][-1] < names["losses"][0] - 0.3


@pytest.mark.parametrize(
    "damaged", ['{"format_version": 1, "dt', '{"format_version": 1, "shard_tokens": 5, "splits": {}}']
)
def test_force_replaces_a_damaged_manifest(mm, tmp_path, damaged):
    (tmp_path / "a.txt").write_text("가나다\n", encoding="utf-8")
    command, manifest = (
        ("encode", "bytes", tmp_path / "out", "--val", tmp_path / "a.txt"),
        tmp_path / "out/manifest.json",
    )
    assert mm(*command).status == 0
    whole = manifest.read_bytes()
    manifest.write_text(damaged)
    assert (mm(*command).status, mm(*command, "--force").status, manifest.read_bytes()) == (2, 0, whole)
