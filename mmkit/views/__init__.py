"""The token view and the BPE player, with their data. The app and the lesson file both draw with them."""

from functools import cache

from mmkit.i18n import Language, catalogue

# The files of each view, relative to this folder, in the order in which they are joined.
VIEW_SCRIPTS = tuple(f"token_view/{name}.js" for name in ("layout", "card", "scores", "view"))
VIEW_STYLES = ("token_view/view.css", "token_view/stage.css")
PLAYER_SCRIPTS = tuple(f"bpe_player/{name}.js" for name in ("draw", "controls", "player"))
PLAYER_STYLES = ("bpe_player/player.css", "bpe_player/stage.css")


@cache
def script_words(area: str, language: Language) -> dict[str, str]:
    """An area's `view_` sentences for JavaScript. They are unformatted, since the browser fills them in."""
    entries = catalogue(area).items()
    return {key.removeprefix("view_"): texts[language] for key, texts in entries if key.startswith("view_")}
