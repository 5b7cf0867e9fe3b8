"""`mm info`: where the tokenizer, the data and the outputs are. It downloads and writes nothing."""

from mmkit import __version__
from mmkit.cli.options import AsJson
from mmkit.cli.output import print_json, say
from mmkit.corpus.corpus import Corpus
from mmkit.store import pinned, settings
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import MINIMIND_FILES, known_tokenizers


def command(as_json: AsJson = False) -> None:
    """Show where the tokenizer, the data and the outputs are."""
    workspace, files = Workspace(), pinned.pinned_files()
    missing = [file.name for file in files if not file.is_at(file.location)]
    facts: dict[str, object] = {
        "version": __version__,
        "minimind": str(MINIMIND_FILES[0].location),
        "minimind_ready": not any(file.name in missing for file in MINIMIND_FILES),
        "sample": str(Corpus().files("train")[0].parent.parent),
        "data_source": str(settings.data_folder() or settings.data_url() or "the pinned URLs"),
        "missing_files": missing,
        "offline": settings.offline(),
        "cache": str(settings.cache_dir()),
        "workspace": str(workspace.root),
        "saved_tokenizers": str(workspace.tokenizers),
        "export": str(workspace.export),
        "tokenizers": known_tokenizers(workspace),
    }
    if as_json:
        print_json(facts)
        return
    facts["missing_files"] = f"{len(missing)} of {len(files)}" + ("; mm fetch gets them" if missing else "")
    for name, value in facts.items():
        if isinstance(value, bool):
            value = "yes" if value else "no"
        say(f"{name.replace('_', ' '):<18}{', '.join(value) if isinstance(value, list) else value}")
