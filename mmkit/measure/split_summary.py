"""The sentences that sum up how several tokenizers cut one text."""

from collections.abc import Sequence

from mmkit.corpus.repairs import compose_hangul
from mmkit.i18n import Message, msg
from mmkit.tokenizer.spans import Split


def headline(splits: Sequence[Split]) -> Message:
    """Compare the longest split with the shortest. Lossy splits take part only if fewer than two are lossless."""
    if not splits[0].text:
        return msg("split.empty")
    sound = [split for split in splits if split.lossless]
    compared = sorted(sound if len(sound) > 1 else splits, key=lambda split: len(split.ids))
    short, long = compared[0], compared[-1]
    facts = {
        "chars": msg("split.chars", count=len(long.text)),
        "long": _named(long),
        "short": _named(short),
        "long_tokens": long.count,
        "short_tokens": short.count,
    }
    if len(compared) == 1 or not short.ids:
        return msg("split.alone", **facts, rate=long.chars_per_token)
    if len(short.ids) == len(long.ids):
        return msg("split.tie", **facts)
    return msg("split.ratio", **facts, ratio=len(long.ids) / len(short.ids))


def _named(split: Split) -> Message | str:
    return split.name if split.lossless else msg("split.lossy_name", name=split.name)


def notices(splits: Sequence[Split]) -> list[Message]:
    """Warns of a split that is short because it loses text, of decomposed Hangul, and of text not drawn."""
    text, found = splits[0].text, []
    fewest_sound = min((len(split.ids) for split in splits if split.lossless), default=0)
    if names := [split.name for split in splits if len(split.ids) < fewest_sound]:
        found.append(msg("split.false_win", names=", ".join(names)))
    composed = compose_hangul(text)
    if composed != text:
        found.append(msg("split.decomposed", chars=len(text), composed=len(composed)))
    drawn = min(split.spanned_chars for split in splits)
    if drawn < len(text):
        found.append(msg("split.drawn_in_part", drawn=drawn, chars=len(text)))
    return found
