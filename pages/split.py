"""Split: how is what I type cut, by several tokenizers at once?"""

from mmkit.i18n import msg
from mmkit.ui.split import options
from mmkit.ui.split.chat import chat_mode
from mmkit.ui.split.modes import ids_mode, text_mode
from mmkit.ui.text import header, notice

header("split.title", "split.question")
tokenizers, mode, display = options.choose()
if tokenizers:
    {"text": text_mode, "chat": chat_mode, "ids": ids_mode}[mode](tokenizers, display)
else:
    notice(msg("split.pick_one"))
