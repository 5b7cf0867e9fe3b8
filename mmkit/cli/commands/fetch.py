"""`mm fetch`: get everything that the app may download, for a room without network."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import print_json, progress_bar, say, show_findings
from mmkit.errors import InputError
from mmkit.store import pinned
from mmkit.store.atomic import files_in
from mmkit.store.outputs import guard_folder
from mmkit.tokenizer.hub import HUB_FOLDER, hub_folder, is_hub_id


def command(
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also fill this folder, for MMKIT_DATA.")
    ] = None,
    tokenizer: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A Hub tokenizer; repeatable.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Download every pinned file, checked by SHA-256."""
    for hub_id in tokenizer or ():
        if not is_hub_id(hub_id):
            raise InputError("tokenizer.not_hub_id", name=hub_id)
    if force and not to:
        raise InputError("store.force_needs_to")
    files = pinned.pinned_files()
    output = to and guard_folder(to, "download", force=force)
    if output:
        output.check(file.name for file in files if not file.is_at(output.path / file.name))
    with progress_bar() as progress:
        paths = dict(zip((file.name for file in files), pinned.fetch(files, progress=progress), strict=True))
    for folder in map(hub_folder, tokenizer or ()):
        paths |= {f"{HUB_FOLDER}/{folder.name}/{name}": folder / name for name in files_in(folder)}
    if output:
        output.write({name: path.read_bytes() for name, path in paths.items()}, partial=True)
        show_findings(output.findings)
        paths = {name: output.path / name for name in paths}
    if as_json:
        print_json({name: str(path) for name, path in paths.items()})
        return
    say(
        f"{len(paths)} files are ready, {sum(path.stat().st_size for path in paths.values()) / 1e6:.1f} MB in all."
    )
    say(f"Use them with MMKIT_DATA={to.resolve()}" if to else "The app now needs no network.")
