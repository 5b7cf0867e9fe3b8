"""The Split page on a conversation: its ChatML tokens, and which of them a fine-tuning loss counts."""

from collections.abc import Sequence

from mmkit.i18n import Message, msg
from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.chat import chatml, loss_mask
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.spans import Split
from mmkit.ui import address
from mmkit.ui.split.options import Display
from mmkit.ui.split.turns import edit_turns
from mmkit.ui.token_view.view import token_view


@address.fragment
def chat_mode(tokenizers: Sequence[Tokenizer], display: Display) -> None:
    text = chatml(edit_turns())
    splits = [display.split(tokenizer, text) for tokenizer in tokenizers]
    masks = [loss_mask(tokenizer, cut.ids) for tokenizer, cut in zip(tokenizers, splits, strict=True)]
    unmarked = ", ".join(cut.name for cut, mask in zip(splits, masks, strict=True) if mask is None)
    token_view(
        splits,
        key="split-chat-view",
        headline=_loss_headline(splits, masks),
        notices=[msg("split.no_markers", names=unmarked)] * bool(unmarked) + notices(splits),
        show_ids=display.show_ids,
        whitespace=display.whitespace,
        loss_masks=masks,
        compact=True,
    )


def _loss_headline(splits: Sequence[Split], masks: Sequence[list[bool] | None]) -> Message:
    for cut, mask in zip(splits, masks, strict=True):
        if mask:
            key = "split.loss" if any(mask) else "split.no_loss"
            return msg(key, name=cut.name, counted=sum(mask), tokens=len(mask), share=sum(mask) / len(mask))
    return headline(splits)
