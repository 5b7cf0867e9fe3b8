"""Submissions as different students write them. Each one's failing steps are worked out from the lab's rules."""

import json
import unicodedata

import pytest
from tokenizers import Tokenizer

from mmkit.lab.check import Grader
from mmkit.lab.checking.submissions import find_submissions
from mmkit.store.workspace import Workspace
from tests.lab.students import (
    CHAT,
    EXAMPLE,
    SHAPES,
    SPECIAL,
    TITLES,
    TRAIN,
    VAL,
    as_bytes,
    counts,
    example_data,
    figures,
    report,
    solve,
    trained,
    write,
)

# By student: the steps that fail, and words of the reason. A mistake in training also spoils the sweep, and
# steps 4, 5 and 8 are judged by the student's own tokenizer.
VERDICTS = {
    "three decimals": ([], ""),
    "no percentage": ([], ""),
    "other inner keys": ([], ""),
    "swapped figures": ([8], "swapped"),
    "tied twice": ([7], "counted twice"),
    "korean windows": ([], ""),
    "powershell": ([], ""),
    "mac with numbered headings": ([], ""),
    "compares in every sentence": ([], ""),
    "table and percentages": ([], ""),
    "older tokenizers": ([], ""),
    "another small model": ([], ""),
    "swapped in a table": ([8], "swapped"),
    "swapped in our own report": ([8], "swapped"),
    "two decimals": ([2, 5, 6, 8], "chars_per_token is"),
    "a section short": ([8], TITLES[2]),
    "another student's figure": ([8], "does not give"),
    "measured on training": ([2, 5, 6], "measured on the training text"),
    "mean of ratios": ([5], "mean of each record"),
    "bytes as characters": ([2], "Bytes were counted"),
    "counted an end token": ([2], "Special tokens were added"),
    "swapped files": ([2, 5], "tokens is"),
    "bos and pad confused": ([1], "bos is"),
    "forgot the last newline": ([4], "text is"),
    "no special tokens": ([3, 4, 6], "left out of training"),
    "special tokens added later": ([3, 4, 6], "[1021, 1022, 1023]"),
    "prefix space": ([3, 6], "add_prefix_space=False"),
    "no alphabet": ([3, 6], "of the 256 bytes are missing"),
    "trained on everything": ([3, 6], "trained on the validation text"),
    "trained on half": ([3, 6], "not those of this training text"),
    "saved the last of the sweep": ([3], "vocab_size is 512"),
    "tied twice in the small models": ([7], "counted twice"),
    "left the handout's shape": ([7], "ours.total is"),
    "wrong share": ([7], "ours.share"),
    "stopped after step 5": ([6, 7, 8], "missing"),
}


def submissions(right, minimind_folder):
    minimind = Tokenizer.from_file(str(minimind_folder / "tokenizer.json"))
    theirs, ours = (right[name]["chars_per_token"] for name in ("borrowed.json", "own.json"))
    models = right["embed_share.json"]

    def rounded(digits):
        names = ("borrowed.json", "own.json", "sweep.json")
        files = {name: {key: round(value, digits) for key, value in right[name].items()} for name in names}
        return files | {"report.md": report(f"{theirs:.{digits}f}", f"{ours:.{digits}f}")}

    def saved_as(encoding):
        texts = {
            name: as_bytes(content).decode() for name, content in right.items() if name != "tokenizer.json"
        }
        return {name: text.replace("\n", "\r\n").encode(encoding) for name, text in texts.items()}

    def renamed(*keys, scale=1):
        rows = {name: (c["embedding"], c["total"], c["share"] * scale) for name, c in models.items()}
        return {"embed_share.json": {name: dict(zip(keys, row, strict=True)) for name, row in rows.items()}}

    def shaped(**shapes):
        return {"embed_share.json": models | {name: counts(shape) for name, shape in shapes.items()}}

    def twice(*names):
        return {"embed_share.json": models | {name: counts(SHAPES[name], embeddings=2) for name in names}}

    def table(first, second):
        return (
            f"| 토크나이저 | 글자/토큰 |\n|---|---|\n| MiniMind | {first:.4f} |\n| 우리 것 | {second:.4f} |"
        )

    def with_tokenizer(tokenizer):
        own = figures(tokenizer)
        return {
            "tokenizer.json": tokenizer.to_str(),
            "chat_ids.json": {"text": CHAT, "ids": tokenizer.encode(CHAT).ids},
            "own.json": own,
            "report.md": report(f"{theirs:.4f}", f"{own['chars_per_token']:.4f}"),
        }

    late = Tokenizer.from_str(trained(size=1021, special=()).to_str())
    late.add_special_tokens([*SPECIAL])
    old = json.loads(right["tokenizer.json"])
    old["model"]["merges"] = list(map(" ".join, old["model"]["merges"]))
    exported = (EXAMPLE / "report.md").read_text(encoding="utf-8").split(f"{theirs:.4f}")
    numbered = [f"{number}. {title} (실험)" for number, title in enumerate(TITLES, 1)]
    on_training = solve(minimind_folder, val=TRAIN)
    with_eos = right["borrowed.json"]["tokens"] + len(VAL)
    three_layers = {name: (*SHAPES[name][:2], 3, *SHAPES[name][3:]) for name in ("ours", "ours_vocab6400")}
    mean = sum(len(text) / len(trained().encode(text)) for text in VAL) / len(VAL)
    return {
        "three decimals": rounded(3),
        "no percentage": {},
        "other inner keys": renamed("embed_params", "total_params", "ratio"),
        "swapped figures": {"report.md": report(f"토큰당 {ours:.4f}글자다.", f"토큰당 {theirs:.4f}글자다.")},
        "tied twice": twice(*SHAPES),
        "korean windows": saved_as("cp949"),
        "powershell": saved_as("utf-16"),
        "mac with numbered headings": {
            "report.md": unicodedata.normalize("NFD", report(f"**{theirs}**", f"**{ours}**", titles=numbered))
        },
        "compares in every sentence": {
            "report.md": report(
                f"우리 토크나이저의 {ours:.3f}보다 낮은 {theirs:.3f}이 나왔다.",
                f"MiniMind는 {theirs:.3f}에 그쳤다. 반면 {ours:.3f}로, {theirs:.3f}보다 훨씬 높다.",
            )
        },
        "table and percentages": renamed("임베딩", "전체", "비중(%)", scale=100)
        | {"report.md": report("아래 표에 적었다.", table(theirs, ours))},
        "older tokenizers": {"tokenizer.json": old},
        "another small model": shaped(**three_layers),
        "swapped in a table": {"report.md": report("아래 표에 적었다.", table(ours, theirs))},
        "swapped in our own report": {
            "report.md": f"{ours:.4f}".join(part.replace(f"{ours:.4f}", f"{theirs:.4f}") for part in exported)
        },
        "two decimals": rounded(2) | {"report.md": report("0.5쯤이다.", "1.3쯤이다.")},
        "a section short": {"report.md": report(theirs, ours, titles=TITLES[:2])},
        "another student's figure": {"report.md": report(theirs, f"{ours + 0.002:.4f}")},
        "measured on training": on_training,
        "mean of ratios": {"own.json": right["own.json"] | {"chars_per_token": mean}},
        "bytes as characters": {
            "borrowed.json": figures(minimind) | {"chars_per_token": figures(minimind)["bytes_per_token"]}
        },
        "counted an end token": {
            "borrowed.json": figures(minimind)
            | {"tokens": with_eos, "chars_per_token": sum(map(len, VAL)) / with_eos}
        },
        "swapped files": {"borrowed.json": right["own.json"], "own.json": right["borrowed.json"]},
        "bos and pad confused": {
            "minimind_vocab.json": right["minimind_vocab.json"] | {"bos": SPECIAL[0], "bos_id": 0}
        },
        "forgot the last newline": {
            "chat_ids.json": {"text": CHAT[:-1], "ids": trained().encode(CHAT[:-1]).ids}
        },
        "no special tokens": solve(minimind_folder, special=()),
        "special tokens added later": solve(minimind_folder, special=()) | with_tokenizer(late),
        "prefix space": solve(minimind_folder, prefix_space=True),
        "no alphabet": solve(minimind_folder, alphabet=False),
        "trained on everything": solve(minimind_folder, TRAIN + VAL),
        "trained on half": solve(minimind_folder, TRAIN[::2]),
        "saved the last of the sweep": with_tokenizer(trained(TRAIN, 512)),
        "tied twice in the small models": twice("ours", "ours_vocab6400"),
        "left the handout's shape": shaped(**three_layers) | {"handout.json": {}},
        "wrong share": {"embed_share.json": models | {"ours": models["ours"] | {"share": 0.5}}},
        "stopped after step 5": dict.fromkeys(("sweep.json", "embed_share.json", "report.md")),
    }


@pytest.fixture(scope="module")
def graded(right, minimind_folder, shared_data, shared_cache, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("class"), example_data())
    for name, changes in submissions(right, minimind_folder).items():
        write(
            folder / name,
            {file: content for file, content in (right | changes).items() if content is not None},
        )
    with pytest.MonkeyPatch.context() as patch, find_submissions([("class", folder)]) as found:
        patch.setenv("MMKIT_DATA", str(shared_data))
        patch.setenv("MMKIT_CACHE", str(shared_cache))
        grades = Grader(found, None, None, Workspace(tmp_path_factory.mktemp("home"))).grade().rows
    assert {one.submission for one in grades} == set(VERDICTS)
    return {one.submission: one.steps for one in grades}


@pytest.mark.parametrize("student", VERDICTS)
def test_the_verdict_follows_the_labs_rules(graded, student):
    failing, words = VERDICTS[student]
    reasons = " ".join(str(finding) for step in graded[student] for finding in step.findings)
    assert [number for number, step in enumerate(graded[student], 1) if not step.ok] == failing, reasons
    assert words in reasons
