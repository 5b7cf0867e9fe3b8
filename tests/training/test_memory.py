import pytest

from mmkit.errors import InputError
from mmkit.training import memory


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("2GiB", 2**31),
        ("2g", 2**31),
        (" 1.5 GB ", 15 * 10**8),
        ("800MB", 8 * 10**8),
        ("512Mi", 2**29),
        ("1024", 1024),
    ],
)
def test_sizes(text, size):
    assert memory.parse_size(text) == size


@pytest.mark.parametrize("text", ["", "lots", "-1GiB", "2 GiBs", "1e9", "nan", "GiB", "9" * 400])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(InputError, match=r"such as 2GiB"):
        memory.parse_size(text)


def test_a_limit_under_the_floor_is_refused_with_a_floor_that_is_accepted():
    for vocab_size in (0, 32_000, 500_000):
        with pytest.raises(InputError, match="100 MiB of memory is too little") as refusal:
            memory.budget(100 * memory.MIB, vocab_size)
        floor_mib = refusal.value.message.params["floor_mib"]
        assert memory.budget(floor_mib * memory.MIB, vocab_size).word_bytes >= 128 * memory.MIB
        assert (floor_mib > 512) == (vocab_size == 500_000)


def test_the_default_is_half_of_a_containers_limit(tmp_path, monkeypatch):
    (tmp_path / "max").write_bytes(b"max\n")
    (tmp_path / "limit").write_bytes(b"1200000000\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / name for name in ("absent", "max", "limit")])
    assert memory.budget(None).process_bytes == 600_000_000
