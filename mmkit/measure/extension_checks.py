"""Checks anyone's extension against the tokenizer that it claims to extend."""

from collections.abc import Sequence

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.measure.damage import Damage
from mmkit.measure.doctor import CHECKS, Diagnosis, difference, doctor, listed_diagnosis
from mmkit.measure.personal_tokens import personal_tokens
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, readable

_NOTHING = "—"
# A token may need something before it: "##다" a word's start, and "었다" a place that gets no "▁".
_LEADS = ("", "‡", "a", "0")


def check_extension(extended: Tokenizer, base: Tokenizer) -> list[Diagnosis]:
    """The checks of an extension, and then the doctor's own, without the failures that the base has too."""
    checks = {"old_ids": _old_ids, "roles": _roles, "reachable": _reachable, "never_longer": _never_longer}
    results = doctor(extended)
    inherited = {
        result.check for result in results if not result.ok and _is_inherited(result.check, extended, base)
    }
    return [
        *(run(check, extended, base) for check, run in checks.items()),
        *(result for result in results if result.check not in inherited),
    ]


def _is_inherited(check: str, extended: Tokenizer, base: Tokenizer) -> bool:
    if check == "personal_data":
        return set(personal_tokens(extended)) <= set(personal_tokens(base))
    return check in CHECKS and not CHECKS[check](check, base).ok


def _old_ids(check: str, extended: Tokenizer, base: Tokenizer) -> Diagnosis:
    old = sorted((id_, token) for token, id_ in base.backend.get_vocab().items())
    now = extended.backend.id_to_token
    moved = [
        Damage(f"{id_}: {token}", f"{id_}: {now(id_) or _NOTHING}") for id_, token in old if now(id_) != token
    ]
    return listed_diagnosis(
        check, [f"{id_}: {token}" for id_, token in old], moved, msg("doctor.cause_old_ids")
    )


def _settings(tokenizer: Tokenizer) -> dict[str, str]:
    around = tokenizer.backend.post_process(tokenizer.backend.encode("", add_special_tokens=False)).tokens
    settings = {"chat_template": tokenizer.chat_template, "post_processor": " ".join(around)}
    return dict(tokenizer.roles) | {name: value for name, value in settings.items() if value}


def _roles(check: str, extended: Tokenizer, base: Tokenizer) -> Diagnosis:
    old, new = _settings(base), _settings(extended)
    changed = [
        Damage(f"{name}: {value[:80]}", f"{name}: {new.get(name, _NOTHING)[:80]}")
        for name, value in old.items()
        if new.get(name) != value
    ]
    tried = [f"{name}: {value[:80]}" for name, value in old.items()]
    return listed_diagnosis(check, tried, changed, msg("doctor.cause_roles"))


def _reachable(check: str, extended: Tokenizer, base: Tokenizer) -> Diagnosis:
    old, table = base.backend.get_vocab().keys(), pieces(extended)
    new = sorted(id_ for token, id_ in extended.backend.get_vocab().items() if token not in old)
    unused = []
    for id_ in new:
        try:
            text = table[id_].decode()
            splits = extended.encode_batch([lead + text for lead in _LEADS] + [text.strip()])
        except UnicodeDecodeError:  # No text is part of a character, so the model is asked directly.
            splits = [[piece.id for piece in extended.backend.model.tokenize(table.stored(id_))]]
        if not any(id_ in ids for ids in splits):
            unused.append(Damage(readable(table[id_]), _cut(extended, splits[0])))
    return listed_diagnosis(
        check, [readable(table[id_]) for id_ in new], unused, msg("doctor.cause_reachable")
    )


def _never_longer(check: str, extended: Tokenizer, base: Tokenizer) -> Diagnosis:
    """Tries the sample, and the text of each old token, since a new token may cut an old one in two."""
    table = pieces(base)
    old_tokens = (table[id_].decode(errors="ignore") for id_ in sorted(base.backend.get_vocab().values()))
    texts = list(filter(None, [*old_tokens, *Corpus().texts("all")]))
    longer = [
        difference(extended, before, after)
        for before, after in zip(base.encode_batch(texts), extended.encode_batch(texts), strict=True)
        if len(after) > len(before) and table.unknown_id not in before  # One unknown token can hide a word.
    ]
    return listed_diagnosis(check, texts, longer, msg("doctor.cause_never_longer"))


def _cut(tokenizer: Tokenizer, ids: Sequence[int]) -> str:
    return " | ".join(readable(pieces(tokenizer)[id_]) for id_ in ids)
