"""A run's outcome in a sentence or two."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from broadcasts.lists import accounting
from broadcasts.models import Reason, Run
from broadcasts.reporting.rates import Rate
from broadcasts.reporting.summary import Summary
from subscribers import money


def in_words(summary: Summary, rates: Sequence[Rate], value: Decimal) -> str:
    worth = money.in_words(value, summary.run.bot.currency) if value else ""
    held_out = sum(group.count for group in summary.groups if group.reason == Reason.CONTROL)
    sentences = [_reach(summary, summary.total - held_out), *_responses(rates, worth)]
    if held_out:
        words = ngettext("%(count)s more was held out.", "%(count)s more were held out.", held_out)
        sentences.insert(1, words % {"count": intcomma(held_out)})
    figures = accounting.figures_of(summary.run) if "list" in summary.run.version.audience else []
    may_be_sent = (accounting.Group.READY, accounting.Group.ERASED)
    if left_out := sum(each.rows for each in figures if each.group not in may_be_sent):
        words = ngettext(
            "%(count)s row of the list was left out.",
            "%(count)s rows of the list were left out.",
            left_out,
        )
        sentences.insert(1, words % {"count": intcomma(left_out)})
    return " ".join(sentences)


def _reach(summary: Summary, total: int) -> str:
    run, done = summary.run, summary.counts["sent"]
    if not (done or run.ended_at):
        is_new = not run.parent_id
        return _("Nothing has been sent yet.") if is_new else _("Nothing has been changed yet.")
    if run.kind == Run.Kind.CORRECT:
        words = ngettext(
            "Corrected in %(done)s of %(total)s chat.",
            "Corrected in %(done)s of %(total)s chats.",
            total,
        )
    elif run.kind == Run.Kind.RECALL:
        words = ngettext(
            "Deleted from %(done)s of %(total)s chat.",
            "Deleted from %(done)s of %(total)s chats.",
            total,
        )
    elif run.is_rolling:
        words = ngettext(
            "Sent %(done)s of this day's %(total)s message.",
            "Sent %(done)s of this day's %(total)s messages.",
            total,
        )
    elif not run.ended_at:
        words = ngettext(
            "Sent to %(done)s of %(total)s recipient so far.",
            "Sent to %(done)s of %(total)s recipients so far.",
            total,
        )
    else:
        words = ngettext(
            "Sent to %(done)s of %(total)s recipient.",
            "Sent to %(done)s of %(total)s recipients.",
            total,
        )
    return words % {"done": intcomma(done), "total": intcomma(total)}


def _responses(rates: Sequence[Rate], worth: str) -> Iterator[str]:
    words = {
        "clicked": _("%(count)s clicked."),
        "answered": _("%(count)s answered."),
        "goal": _("%(count)s reached the goal, worth %(value)s.")
        if worth
        else _("%(count)s reached the goal."),
    }
    for rate in rates:
        if rate.share.people and rate.measure in words:
            yield words[rate.measure] % {"count": intcomma(rate.share.people), "value": worth}
