import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.personal import NEAR_WORDS, identifiers, suspects, without_identifiers

GROUPED = [
    *("010-5531-9042", "011-531-9042", "02-531-9042", "031-5531-9042", "070-5531-9042", "0505-531-9042"),
    *("+82-10-5531-9042", "+82-2-531-9042", "+82-010-5531-9042", "010-****-9042"),
    *("870412-2345671", "870412-2******", "5312-7781-9034-2216", "3791-482913-57204"),
    *("110-482-913572", "482913-01-572046", "1002-482-913572", "3333-04-8291357", "301-4829-1357-21"),
]
OTHERS = [
    *("010/5531/9042", "우리은행 2010-11-234567", "5312  7781  9034  2216", "하나 4829135720"),
    *("(02) 531-9042", "02)531-9042", "(031)5531-9042", "+82 (0)10 5531 9042", "(+82) 10-5531-9042"),
    *("+1 415 555 0132", "010-55319042", "2024 03 15 010 5531 9042", "주문번호 확인은 010-5531-9042"),
    *(
        "garam.sw@example.org",
        "garam@mail.example.co.kr",
        "garam @ example.org",
        "ｇａｒａｍ＠ｅｘａｍｐｌｅ．ｏｒｇ",
    ),
    *("계좌 4829135720", "농협 48291 35 720461", "신한 482-9135720", "Tel.0255319042"),
    *("5531-9042", "531–9042", "1588-3820", "전화 531 9042", "고객센터 1588.2000"),
    *("TEL0317382946", "연락처 1055319042"),
    *("접수 910723-2849173", "거래 110-482-913572", "0317382946회사", "010\u200b-5531-9042"),
]
ORDINARY = [
    *("우리나라 인구 5175 1065 3421", "2024/03/15 14:22", "2024.01.01-2024.12.31", "20240101-20241231"),
    *(
        "2024-03-15",
        "2024.03.15 14:22:01",
        "2024-03-15-0001",
        "20240315142201",
        "2024 03 15 14 22",
        "1952-1972년",
    ),
    *(
        "2019 2020 2021 2022",
        "1,234,567,890원",
        "12345678901원",
        "국민은행 순이익 3261500000000원",
        "51234567890 명",
    ),
    *(
        "3.14159265358979",
        "0.0212345678",
        "12.5 13.7 14.2 15.9",
        "1200 3400 5600 7800",
        "1 234 567 890",
        "1.234.567.890",
    ),
    *("ISBN 978-89-374-6044-9", "9788937460449", "979-11-6224-123-4", "89-374-6044-0", "192.168.100.200"),
    *(
        "주문번호 482913572046번",
        "주문번호: 240315-1234567",
        "주문 번호는 4829-1357-2046",
        "운송장 번호 682913572046",
    ),
    *(
        "ORD-20240315-482913",
        "A482913572046",
        *(
            "1592-1598",
            "918-1392",
            "2014-2015",
            "3500-4200",
            "2358-4127명",
            "제2024-4821호",
            "주문번호 5531-9042",
        ),
        *("531 9042", "531.9042", "SM-5531-9042", "문의 2023 2024"),
        "1710512521000",
        "@garam 님",
        "icon@2x.png",
        "vue@3.4.21",
    ),
]


def _wide(text):
    return "".join(chr(ord(char) + 0xFEE0) if "!" <= char <= "~" else char for char in text)


def _spellings():
    for number in GROUPED:
        for gap in ("-", " ", ".", "", " - ", "–"):
            if gap or "*" not in number:
                yield number.replace("-", gap)
        yield _wide(number)
    yield from OTHERS


@pytest.mark.parametrize("ending", ["", "로 연락 주세요", "입니다.", " / 감사합니다"])
def test_every_spelling_of_an_identifier_goes_with_the_name_beside_it(ending):
    for number in _spellings():
        text = f"첫 줄은 남는다\n담당 선우가람 / {number}{ending}\n끝 줄도 남는다"
        assert suspects([b"x", text.encode(), b"y"]) == [1], number
        pieces, found = without_identifiers(text)
        assert found == 1, number
        assert "".join(pieces).replace(".", "") == "첫 줄은 남는다\n\n끝 줄도 남는다", number


@pytest.mark.parametrize("number", ORDINARY)
def test_ordinary_numbers_stay(number):
    text = f"자료에 따르면 {number} 정도였다"
    assert without_identifiers(text) == ([text], 0)


def test_the_rest_of_a_long_line_stays():
    words = [f"낱말{chr(0xAC00 + n)}" for n in range(40)]
    text = " ".join([*words[:20], "010-5531-9042", "/", "garam@example.org", *words[20:]])
    kept = [" ".join(words[: 20 - NEAR_WORDS]), " " + " ".join(words[20 + NEAR_WORDS :])]
    assert without_identifiers(text) == (kept, 2)


def test_a_line_without_spaces_loses_only_its_middle():
    pieces, _ = without_identifiers("가" * 1000 + "선우가람01055319042" + "나" * 1000)
    assert [set(piece) for piece in pieces] == [{"가"}, {"나"}]


def test_the_sample_has_none():
    assert not [text for part in ("all", "val") for text in Corpus().texts(part) if identifiers(text)]
