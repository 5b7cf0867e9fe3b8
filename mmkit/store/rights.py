"""What the app's owner and a guest of a shared room may each do. All other code asks `workspace.rights`."""

from dataclasses import dataclass

from mmkit import limits


@dataclass(frozen=True)
class Rights:
    """A limit of None means that there is none."""

    server_paths: bool  # to name files of the server, and to be shown where things lie on it
    downloads: bool
    adapts_models: bool  # the Adapt page, which reads and trains whole models
    shares: bool  # to let guests use a tokenizer, and to show the join address
    jobs_go_first: bool  # otherwise they wait in a bounded queue, and may be stopped to let others run
    typed_chars: int  # in one text box
    upload_bytes: int
    storage_bytes: int | None
    idle_seconds: int | None  # without a visit, after which the workspace is removed
    count_cache_bytes: int
    memory_bytes: int | None  # for training; the owner chooses their own limit
    race_budgets: int | None  # times the usual budget, over all tokenizers and seeds of a race


def owner_rights() -> Rights:
    return Rights(
        server_paths=True,
        downloads=True,
        adapts_models=True,
        shares=True,
        jobs_go_first=True,
        typed_chars=limits.MAX_TYPED_CHARS,
        upload_bytes=limits.MAX_UPLOAD_BYTES,
        storage_bytes=None,
        idle_seconds=None,
        count_cache_bytes=limits.MAX_COUNT_CACHE_BYTES,
        memory_bytes=None,
        race_budgets=None,
    )


def guest_rights() -> Rights:
    return Rights(
        server_paths=False,
        downloads=False,
        adapts_models=False,
        shares=False,
        jobs_go_first=False,
        typed_chars=limits.GUEST_TYPED_CHARS,
        upload_bytes=limits.GUEST_UPLOAD_BYTES,
        storage_bytes=limits.GUEST_STORAGE_BYTES,
        idle_seconds=limits.GUEST_IDLE_SECONDS,
        count_cache_bytes=limits.GUEST_STORAGE_BYTES // 4,
        memory_bytes=limits.GUEST_MEMORY_BYTES,
        race_budgets=limits.GUEST_RACE_BUDGETS,
    )
