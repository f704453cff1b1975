"""An automation and its steps in staff's words, for its page, the API and the audit log."""

from broadcasts.features.automations import keywords, step_kinds, waits
from broadcasts.models import Automation, Step
from subscribers import phrases
from subscribers.phrases import gettext as _

_Kind = Automation.Kind


def trigger(automation: Automation) -> str:
    if automation.kind == _Kind.JOINED and automation.link:
        return _("Someone opens the link “%s”") % automation.link
    if automation.kind == _Kind.JOINED:
        return _("Someone joins")
    if automation.kind == _Kind.TAG:
        return _("Someone gains the tag “%s”") % automation.tag
    if automation.kind == _Kind.KEYWORD:
        return _("Someone writes “%s”") % "”, “".join(automation.keywords)
    if automation.kind == _Kind.EVENT:
        return _("The event “%s” happens") % automation.event
    return _on_a_date(automation)


def rules(automation: Automation) -> list[str]:
    found = []
    if automation.kind != _Kind.DATE and automation.repeats:
        found.append(_("A person can go through it again."))
    elif automation.kind != _Kind.DATE:
        found.append(_("A person goes through it only once."))
    if automation.menu:
        names = {"command": keywords.command_of(automation), "words": automation.menu}
        found.append(_("The bot's menu lists /%(command)s as “%(words)s”.") % names)
    if automation.link:
        found.append(_("Its messages take the place of the welcome for any way of joining."))
    if automation.ending_tag:
        found.append(_("It ends for whoever has the tag “%s”.") % automation.ending_tag)
    if automation.ending_event and automation.matched_field:
        names = {"event": automation.ending_event, "field": automation.matched_field}
        found.append(_("It ends on the event “%(event)s” with the same “%(field)s”.") % names)
    elif automation.ending_event:
        found.append(_("It ends on the event “%s”.") % automation.ending_event)
    if automation.control:
        found.append(_("A control group of %d%% gets none of its messages.") % automation.control)
    return found


def step(step: Step) -> str:
    return step_kinds.of(step).summary(step)


def describe(automation: Automation) -> str:
    steps = [
        phrases.fill("%d. %s", number, step(each))
        for number, each in enumerate(automation.live_steps, 1)
    ]
    if automation.goal_event:
        window = waits.in_words(automation.goal_days * 86400)
        steps.append(_("Goal: %(name)s") % {"name": f"{automation.goal_event} ({window})"})
    return phrases.join("\n", [automation.name, trigger(automation), *rules(automation), *steps])


def _on_a_date(automation: Automation) -> str:
    parts = {
        "date": f"“{automation.attribute}”" if automation.attribute else _("the day they joined"),
        "days": waits.in_words(abs(automation.days) * 86400),
        "hour": f"{automation.hour:02d}:00",
    }
    words = _("On %(date)s, at %(hour)s their time")
    if automation.days < 0:
        words = _("%(days)s before %(date)s, at %(hour)s their time")
    elif automation.days > 0:
        words = _("%(days)s after %(date)s, at %(hour)s their time")
    return _("%s, every year") % (words % parts) if automation.yearly else words % parts
