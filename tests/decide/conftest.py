from tests.race.conftest import corpus, options, short_samples  # noqa: F401
