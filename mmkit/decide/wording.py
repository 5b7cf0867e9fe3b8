"""A decision in sentences: the recommendation, its reasons, and what it cannot know."""

from mmkit.corpus.corpus import USUAL_HOLDOUT
from mmkit.decide import rule
from mmkit.decide.rule import FLAT, RACE_MAY_COST, Decision, saving
from mmkit.decide.survey import MIN_RECURRENCES, Option, Survey
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import MIN_CHARS
from mmkit.model.pretrained import Model, ModelShape, model_name
from mmkit.size import korean_share
from mmkit.size.figures import band_sentence

_SENTENCE_CHARS = 30  # a usual Korean sentence, to give a number of characters a meaning


def headline(result: Decision) -> Message:
    base, chosen = result.survey.base, result.chosen.candidate
    if not result.fits_weights:
        return msg("decide.withheld_for_weights", name=model_name(result.needs.model), base=base.name)
    if result.too_small:
        return _too_small(result.survey)
    if not result.trusted:
        option, share = msg(f"decide.option_{result.choice}"), result.survey.overlap(result.choice)
        return msg("decide.withheld", option=option, share=share)
    sizes = {"size": chosen.vocab_size, "added": result.added_tokens}
    return msg(
        f"decide.choose_{result.choice}" if chosen.recipe == "minimind" else "decide.choose_recipe",
        recipe=chosen.recipe,
        base=base.name,
        **sizes,
    )


def _too_small(survey: Survey) -> Message:
    has = msg("decide.has_to_measure", chars=survey.held_out_chars)
    if survey.korean_training_chars < rule.MIN_TRAINING_CHARS:
        has = msg("decide.has_to_learn", chars=survey.korean_training_chars)
    # The held-out part is drawn by chance, so the advice has a fifth to spare.
    enough = round(1.2 * MIN_CHARS / USUAL_HOLDOUT)
    return msg(
        "decide.too_small",
        has=has,
        enough=enough,
        sentences=enough // _SENTENCE_CHARS,
        least_training=rule.MIN_TRAINING_CHARS,
        least_held_out=MIN_CHARS,
    )


def model_in_words(model: Model) -> Message:
    return msg(
        "decide.model_tied" if model.tie_word_embeddings else "decide.model_untied",
        name=model_name(model),
        hidden=model.hidden_size,
        layers=model.num_hidden_layers,
    )


def reasons(result: Decision) -> list[Message]:
    """Three sentences: what the best change saves over keeping, why this size, and how the third option did."""
    changes = [option for option in result.offers if option != "keep" and not result.offers[option].barred]
    cheapest = min(changes, key=lambda option: result.offers[option].flops_per_char, default=None)
    change = cheapest if result.choice == "keep" else result.choice
    third: Option = "extend" if change == "retrain" else "retrain"
    return [
        _against_keeping(result, change),
        _size(result),
        msg("decide.third_and_race", third=_third(result, third), race=_race(result)),
    ]


def notes(result: Decision) -> list[Message]:
    """What the table does not show: why an option or a trial is missing, and how the recipes compare."""
    survey, retrained = result.survey, result.offers["retrain"].candidate
    found = [*filter(None, [survey.not_extendable]), *survey.trials.notes]
    for step in rule.recipe_steps(survey, retrained.vocab_size, result.needs):
        effect = msg(
            "decide.effect_saves" if step.saving >= 0 else "decide.effect_costs", share=abs(step.saving)
        )
        against = msg("decide.plain_bpe") if step.against.recipe == "minimind" else step.against.recipe
        names = {"recipe": step.tried.recipe, "against": against}
        key = "decide.recipe_enough" if step.taken else "decide.recipe_not_enough"
        found.append(msg(key, size=retrained.vocab_size, effect=effect, needed=rule.WORTH_A_RECIPE, **names))
    if retrained.recipe != "minimind":
        found.append(msg(f"decide.{retrained.recipe}_taken"))
    return found


def figure_caption(result: Decision) -> list[Message]:
    return [msg("decide.dotted"), band_sentence(result.needs.model)]


def share_caption(result: Decision) -> list[Message]:
    """What the share of Korean does to each language, if that could be tried."""
    if (shares := result.survey.trials.shares) is None:
        return []
    return [korean_share.trade_sentence(shares, shares.sizes[0]), korean_share.method_sentence(shares)]


def caveats(result: Decision) -> list[Message]:
    """What the recommendation cannot know."""
    survey, model = result.survey, result.needs.model
    found = [msg("decide.unknown_scale"), msg("decide.unknown_weights")]
    if survey.mixed_share is None:
        english = korean_share.english_source(survey.english)
        found.append(msg("decide.unknown_text", corpus=survey.corpus, english=english))
    else:
        found.append(msg("decide.unknown_mix", corpus=survey.corpus))
    if survey.base_unchecked:
        found.append(msg("decide.unknown_history", base=survey.base.name))
    is_own = result.needs.is_built_for(survey.base) or result.needs.came_with(survey.base)
    if isinstance(model, ModelShape) and not is_own:
        sizes = {"rows": model.vocab_size, "size": survey.base.vocab_size}
        found.append(msg("decide.other_tokenizer", name=model.name, base=survey.base.name, **sizes))
    return found


def rule_steps() -> list[Message]:
    return [
        msg("decide.rule_size", flat=FLAT, uses=MIN_RECURRENCES),
        msg("decide.rule_recipe", needed=rule.WORTH_A_RECIPE),
        msg("decide.rule_allowed"),
        msg("decide.rule_cheapest", change=rule.WORTH_A_CHANGE, rows=rule.WORTH_NEW_ROWS),
        msg("decide.rule_race", most=RACE_MAY_COST),
    ]


def _against_keeping(result: Decision, change: Option | None) -> Message:
    kept = result.offers["keep"]
    if change is None:
        return msg("decide.only_keep", base=kept.candidate.name)
    other, gain = result.offers[change], saving(result.offers[change], kept)
    if round(gain, 3) == 0:
        effect = msg("decide.effect_none")
    elif gain < 0:
        effect = msg("decide.effect_costs", share=-gain)
    elif result.choice == "keep" and gain < result.needs.worth_a_change:
        effect = msg("decide.effect_too_small", share=gain, needed=result.needs.worth_a_change)
    else:
        effect = msg("decide.effect_saves", share=gain)
    before, after = kept.candidate.english_chars_per_token, other.candidate.english_chars_per_token
    english = "decide.english_stays" if round(before, 2) == round(after, 2) else "decide.english_moves"
    return msg(
        "decide.against_keeping",
        option=msg(f"decide.doing_{change}"),
        korean_before=kept.candidate.korean_chars_per_token,
        korean=other.candidate.korean_chars_per_token,
        english=msg(english, before=before, after=after),
        others=result.needs.other_share,
        effect=effect,
    )


def _size(result: Decision) -> Message:
    chosen = result.chosen
    limit = msg(f"decide.limit_{chosen.size_limit}", flat=FLAT, uses=MIN_RECURRENCES)
    return msg(
        "decide.size",
        size=chosen.candidate.vocab_size,
        share=chosen.parameters.share,
        limit=limit,
        name=model_name(result.needs.model),
    )


def _third(result: Decision, option: Option) -> Message:
    offer = result.offers.get(option)
    if barred := (offer or result.offers["keep"]).barred:
        return msg(f"decide.third_{barred}", base=result.survey.base.name)
    if offer is None:
        return msg("decide.third_missing", base=result.survey.base.name)
    gain = saving(offer, result.chosen)
    key = "decide.third_cheaper" if gain > 0 else "decide.third_dearer"
    return msg(key, option=msg(f"decide.doing_{option}"), share=abs(gain))


def _race(result: Decision) -> Message:
    if result.race_rival is None:
        return msg(f"decide.race_{result.race_role}")
    rival = result.offers[result.race_rival]
    return msg(
        f"decide.race_{result.race_role}",
        ours=result.chosen.bits_per_byte,
        theirs=rival.bits_per_byte,
        rival=rival.candidate.name,
        extra=-saving(rival, result.chosen),
        most=RACE_MAY_COST,
    )
