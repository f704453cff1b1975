"""A period's main figures in words, each beside that of the period before."""

from typing import NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.results import MEASURES, Share


class Headline(NamedTuple):
    label: str
    figure: str
    before: str


def of(overview: Overview) -> list[Headline]:
    """What was measured in neither period is left out."""
    now, before = _figures(overview), _figures(overview.previous)
    return [
        Headline(label, now[label] or "–", before[label] or "–")
        for label in now
        if now[label] or before[label]
    ]


def _figures(overview: Overview) -> dict[str, str]:
    people, totals = overview.audience, overview.totals
    return {
        _("Subscribers"): intcomma(people.at_end),
        _("Joined"): intcomma(people.joined),
        _("Left"): intcomma(people.left),
        _("Messages sent"): intcomma(totals.reached),
        _("Channel members"): _if_any(overview.members_at_end),
        _("Members reached"): _if_any(totals.members),
        **{str(MEASURES[name]): _share(totals.shares[name]) for name in ("clicked", "goals")},
        pgettext("money", "Value"): totals.value_in_words,
    }


def _if_any(count: int) -> str:
    return intcomma(count) if count else ""


def _share(share: Share) -> str:
    return (
        ""
        if share.rate is None
        else f"{intcomma(share.count)} · {floatformat(100 * share.rate, 1)}%"
    )
