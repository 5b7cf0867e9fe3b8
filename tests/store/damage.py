"""The ways in which a file of the cache can be damaged."""


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def put_a_folder(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


DAMAGES = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "empty": lambda path: path.write_bytes(b""),
    "flipped": flip_a_bit,
    "other type": lambda path: path.write_bytes(b"[1, 2]"),
    "folder": put_a_folder,
}
