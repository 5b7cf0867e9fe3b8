"""Flags inform the teacher, change no verdict, and leave honest work alone."""

import csv
import json
import random

from mmkit.lab.checking.flags import _shingles, same_reports
from mmkit.lab.export import SCRIPTS
from mmkit.lab.handout import task_text
from mmkit.lab.steps import STEP_FILES
from tests.lab.students import EXAMPLE, TRAIN, example_data, report, write

# Each says what the task asks for, with the task's terms and the same numbers.
HONEST = {
    "가": (
        "MiniMind 토크나이저의 토큰당 글자 수는 {0}이다. 중국어와 영어로 학습해서 한글이 바이트로 쪼개지기 때문이다.",
        "우리 토크나이저의 토큰당 글자 수는 {1}이다. 글을 길게 나누면 학습과 추론에서 연산이 늘어난다. 어휘 크기를 "
        "키울수록 곡선이 완만해지는 것은 자주 나오는 쌍이 먼저 병합되기 때문이다. 큰 어휘는 작은 모델에 부담이 된다.",
    ),
    "나": (
        "MiniMind 토크나이저의 토큰당 글자 수는 {0}이다. 한글 토큰이 거의 없어서 한 음절이 여러 토큰이 된다.",
        "우리 토크나이저의 토큰당 글자 수는 {1}이다. 토큰이 많으면 학습과 추론에서 비용이 더 든다. 어휘 크기를 "
        "키울수록 드문 문자열만 남아 곡선이 완만해진다. 작은 모델에서는 임베딩이 파라미터의 절반을 차지한다.",
    ),
    "다": (
        "빌려 온 토크나이저의 토큰당 글자 수는 {0}로 낮았다. 한국어를 거의 보지 못한 탓이다.",
        "학습한 토크나이저의 토큰당 글자 수는 {1}로 두 배가 넘는다. 길게 나누면 같은 문맥에 담는 글이 줄고 생성도 "
        "느려진다. 뒤에 생기는 토큰은 잘 쓰이지 않아 이득이 줄어든다. 어휘가 크면 임베딩만 비대해진다.",
    ),
    "short 1": (
        "MiniMind 토크나이저의 토큰당 글자 수는 {0}이다.",
        "우리 토크나이저의 토큰당 글자 수는 {1}이다.",
    ),
    "short 2": (
        "MiniMind 토크나이저의 토큰당 글자 수는 {0}이다.",
        "우리 토크나이저의 토큰당 글자 수는 {1}이다.",
    ),
}
COPIED = (
    "빌린 것은 {0}에 그쳤는데, 조사 하나에도 토큰을 셋씩 쓰는 모습이 눈에 띄었다. 뉴스보다 댓글에서 더 심했다.",
    "직접 만든 쪽은 {1}였다. 처음 수백 번의 병합이 흔한 음절을 완성하고 나면 남는 것은 낱말뿐이라 기울기가 꺾인다. "
    "은닉 차원이 작으면 표 하나가 모델을 다 먹어 버리므로, 나라면 이천 개쯤에서 멈추겠다.",
)


def test_only_exports_and_copies_are_flagged(pinned_data, right, mm, tmp_path):
    rates = [f"{right[name]['chars_per_token']:.4f}" for name in ("borrowed.json", "own.json")]
    reports = {
        name: report(*(part.format(*rates) for part in parts))
        for name, parts in (HONEST | {"source": COPIED}).items()
    }
    for name in ("가", "나"):  # Both pasted the task above their answers.
        reports[name] = task_text("ko", is_minimind=True) + reports[name]
    reports["copy"] = reports["source"].replace("눈에 띄었다", "보였다").replace(" ", "  ") + "이상입니다."
    course = write(tmp_path / "class", example_data())
    for name, text in reports.items():
        write(course / name, right | {"report.md": text.encode("cp949" if name == "copy" else "utf-8")})
    exported = {name: (EXAMPLE / name).read_bytes() for name in (*STEP_FILES, "manifest.json")}
    write(course / "own report", exported | {"report.md": right["report.md"]})
    write(course / "no manifest", {name: exported[name] for name in STEP_FILES})
    write(course / "neither", right | {SCRIPTS[0].name: SCRIPTS[0].read_bytes()})

    ran = mm("check", course, "--json", "--csv", tmp_path / "grades.csv")
    expected = {name: [] for name in HONEST} | dict.fromkeys(("source", "copy"), ["same_report"])  # noqa: RUF024
    expected |= {name: ["exported"] for name in ("own report", "no manifest", "neither")}
    assert {row["submission"]: row["flags"] for row in ran.json} == expected
    assert (ran.status, {row["passed"] for row in ran.json}) == (0, {8})
    assert "that of source" in json.dumps(ran.json[0])
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        assert {row["Submission"]: row["flags"].split() for row in csv.DictReader(sheet)} == expected


def test_a_template_that_the_whole_class_fills_in_is_no_match():
    sentences = random.Random(0).sample([text for text in TRAIN if 60 < len(text) < 120], 40)
    template, answers = " ".join(sentences[:20]), sentences[20:]
    own = [" ".join(answers[start : start + 2]) for start in range(0, 20, 2)]
    reports = [_shingles(f"{template} {text}") for text in (*own, f"{own[0]} 끝.")]
    assert same_reports(reports) == [[10], *[[]] * 9, [0]]
