"""Tries a version on its audience before a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from django.db.models import Count, Q, QuerySet
from django.utils.translation import ngettext

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    channel_notes,
    links,
    message_rendering,
    personalisation,
    posts,
    readers,
    render_budget,
    tag_conditions,
)
from broadcasts.composing.message import Message, variant_among
from subscribers import languages, segments
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from subscribers.phrases import gettext as _

SAMPLE_SIZE = 200
# A message that is costly to fill in is tried on fewer people, once one of them can get it.
_MOST_STEPS = 20 * render_budget.MOST_STEPS


def sample_of(recipients: QuerySet[Subscriber]) -> QuerySet[Subscriber]:
    return recipients.order_by("pk")[:SAMPLE_SIZE]


def check(
    message: Message,
    recipients: QuerySet[Subscriber],
    bot: Bot | None = None,
    data: Json | None = None,
    own_data: Mapping[int, Json] | None = None,
) -> list[str]:
    """Warnings about a sample. Refuses a message that none of the sample could get.

    `own_data` is by subscriber, and takes the place of `data`.
    """
    tracked, meter = links.will_track(message), render_budget.Meter()
    used = {v: _among(message.templates_in(v), personalisation.variables) for v in message.variants}
    # People with the same values get the same text, so it is tried once for them all.
    verdicts: dict[tuple[object, ...], Refusal | None] = {}
    problems, tried = [], 0
    if message.tests_tags:
        recipients = recipients.prefetch_related("tags")
    for subscriber in sample_of(recipients):
        variant = message.variant_for(subscriber.language)
        values = personalisation.values_of(subscriber)
        given = own_data.get(subscriber.pk) if own_data else data
        held = subscriber.tag_names if message.tests_tags else None
        case = (variant, id(given), held, *(repr(values.get(name)) for name in used[variant]))
        if case not in verdicts:
            try:
                bot = bot or subscriber.bot
                for each in message.each():
                    filled = message_rendering.fill(
                        each, variant, subscriber, bot, given, meter=meter
                    )
                    links.check_as_sent(each, filled.text, tracked)
                verdicts[case] = None
            except Refusal as problem:
                verdicts[case] = problem
        tried += 1
        if verdicts[case]:
            problems.append(verdicts[case])
        if meter.steps > _MOST_STEPS and tried > len(problems):
            break
    if problems and len(problems) == tried:
        raise Refusal(_("With the recipients' values filled in: %s") % problems[0])
    counts = {"count": len(problems), "sample": tried, "problem": problems and problems[0]}
    warning = _("It will fail for %(count)d of the first %(sample)d recipients: %(problem)s")
    return [warning % counts] if problems else _about_every_tag(message, data)


def _about_every_tag(message: Message, data: Json | None) -> list[str]:
    """The sample may have nobody who follows many topics."""
    if not message.tests_tags:
        return []
    reader = tag_conditions.with_every_tag(Subscriber(chat_id=0))
    values = personalisation.values_of(reader, Bot(), data)
    try:
        for each in message.each():
            for variant in each.variants.values():
                if text := personalisation.render(variant["text"], values):
                    each.kind.check_size(text)
    except Refusal as problem:
        return [_("It will fail for anyone who has all the tags that it tests: %s") % problem]
    return []


def warnings(message: Message, recipients: QuerySet[Subscriber]) -> list[str]:
    """Warnings whose counts cover the whole audience."""
    found = [_lacking(name, count) for name, count in _missing_values(message, recipients).items()]
    texts = (v["text"] for m in message.each() if m.kind.most_formats for v in m.variants.values())
    if any(text.count("</") > limits.ENTITIES for text in texts):
        found.append(_("Telegram ignores formatting after the first 100 pieces of it."))
    return found + channel_notes.about(message, recipients) + list(_untranslated(message))


def _untranslated(whole: Message) -> Iterator[str]:
    """Readers of a language that only some messages have would get a mixture."""
    own = {place: posts.as_written(each).variants.keys() for place, each in whole.by_place.items()}
    every = {language for found in own.values() for language in found}
    for place, found in own.items():
        lacking = sorted(code for code in every if code and not variant_among(found, code))
        if lacking and whole.by_place[place].variants[""]["text"]:
            words = _("%(name)s has no translation into %(languages)s, as the others have.")
            named = ", ".join(map(languages.name, lacking))
            yield words % {"name": posts.name(place, whole.posts), "languages": named}


def _missing_values(message: Message, recipients: QuerySet[Subscriber]) -> Counter[str]:
    missing: Counter[str] = Counter()
    for language in message.variants:
        texts = message.templates_in(language)
        names = sorted(_among(texts, personalisation.required_variables) - {"chat_id"})
        if not names:
            continue
        counts = readers.of(language, message.variants, recipients).aggregate(
            **{f"n{n}": Count("pk", filter=_lacks(name)) for n, name in enumerate(names)}
        )
        missing += Counter({name: counts[f"n{n}"] for n, name in enumerate(names)})
    return missing


def _among(templates: list[str], names_in: Callable[[str], set[str]]) -> set[str]:
    return {name for template in templates for name in names_in(template)}


def _lacks(name: str) -> Q:
    if name in personalisation.PROFILE:
        return Q(**{name: ""})
    return segments.lacks_attribute(name)


def _lacking(name: str, count: int) -> str:
    return ngettext(
        "%(count)d recipient has no “%(name)s”, and will see a gap. A default would fill it.",
        "%(count)d recipients have no “%(name)s”, and will see a gap. A default would fill it.",
        count,
    ) % {"count": count, "name": name}
