"""Model-written support chats whose messages end in a signature. Every name and number in them is made up."""

import random
from pathlib import Path

from mmkit.corpus.corpus import Corpus

# The name, number and mail address of each signature, in the ways that Koreans write them.
STAFF = (
    ("선우가람", "010 5531 9042", "garam.sw@example.org"),
    ("독고해솔", "010-7284-6613", "haesol.dg@example.org"),
    ("황보늘봄", "010.3976.8257", "neulbom.hb@example.org"),
    ("제갈온누리", "01064418725", "onnuri.jg@example.org"),
)
CUSTOMERS = ("남궁새벽", "사공푸름", "동방윤슬")  # These stand in the files' names.
PLANTED = [
    *CUSTOMERS,
    *(
        part
        for name, number, mail in STAFF
        for part in (name, name[:3], name[-3:], number, mail.split(".")[0])
    ),
]
# A token may hold no piece of a number either. Four digits are too common to look for in whole files.
NUMBER_GROUPS = ("5531", "9042", "7284", "6613", "3976", "8257", "6441", "8725")

_OPENINGS = ("안녕하세요.", "기다리게 해서 죄송합니다.", "문의 감사합니다.", "확인했습니다.")
_THINGS = ("운동화", "전기밥솥", "겨울외투", "책장", "이어폰", "우산", "가습기", "자전거")
_NEWS = ("환불은 내일 됩니다", "교환을 접수했어요", "배송이 늦어집니다", "수리가 끝났습니다")


def write_chats(folder: Path, messages_each: int = 160) -> Path:
    """One text file for each customer. The sample's words vary the messages, so that they are no templates."""
    draw, words = random.Random(0), " ".join(Corpus().texts("train")).split()
    words = [word for word in words if word.isalpha()]
    folder.mkdir(parents=True)
    for customer in CUSTOMERS:
        lines = (
            f"{draw.choice(_OPENINGS)} {draw.choice(_THINGS)} {draw.choice(_NEWS)}. "
            f"{' '.join(draw.choices(words, k=24))}. 담당 {' / '.join(draw.choice(STAFF))}\n"
            for _ in range(messages_each)
        )
        (folder / f"상담_{customer}.txt").write_text("".join(lines), encoding="utf-8")
    return folder


def leaks(files: dict[str, bytes], *more: str) -> list[tuple[str, str]]:
    """Each file that holds a planted text, in UTF-8 or as JSON escapes, with that text."""
    return [
        (name, text)
        for name, content in files.items()
        for text in (*PLANTED, *more)
        if text in name or text.encode() in content or text.encode("unicode_escape") in content
    ]
