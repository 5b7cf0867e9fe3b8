import pytest

from mmkit.corpus.corpus import Corpus


@pytest.fixture
def saved(tmp_path):
    """Writes a file, and gives the corpus of it."""

    def save(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Corpus(train=path, **options)

    return save
