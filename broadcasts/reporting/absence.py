"""Why a run has no delivery for someone, as far as what is stored can tell."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from broadcasts.models import Delivery, ListRow, Run
from broadcasts.sending import passes
from broadcasts.team import descriptions
from subscribers import selection, tagging
from subscribers.audiences import Audience
from subscribers.models import ConsentEvent, Reachability, Route, Status, Subscriber

_Kind = ConsentEvent.Kind
# A large run takes a while to list its recipients, and when it came to each one is not stored.
_LONGEST_LISTING = timedelta(minutes=10)


def left_out(run: Run, search: str) -> QuerySet[Subscriber]:
    """The bot's subscribers who match the search and have no delivery in the run."""
    has_delivery = Exists(run.deliveries.filter(subscriber=OuterRef("pk")))
    found = run.bot.subscribers.filter(selection.search(search), ~has_delivery)
    return found.order_by(selection.inexactness(search), "pk")


def has_better_match(run: Run, search: str, than: Subscriber) -> bool:
    """Whether someone in the run matches the search more exactly."""
    ranked = run.bot.subscribers.annotate(inexactness=selection.inexactness(search))
    own = ranked.values_list("inexactness", flat=True).get(pk=than.pk)
    better = ranked.filter(selection.search(search), inexactness__lt=own)
    return better.filter(deliveries__run=run).exists()


def why(run: Run, person: Subscriber) -> str:
    if run.parent:
        return _why_not_amended(run, run.parent, person)
    if reason := _came_later(run, person) or _had_left(person, run.started_at):
        return reason
    if run.cleaned:
        return _("It cannot be known any more: the rows of this old run have been cleaned up.")
    if passes.may_yet_plan(run, person.pk):
        return _("The run is still listing its recipients, and has not come to them yet.")
    if list_id := run.version.audience.get("list"):
        rows = person.list_rows.filter(recipient_list=list_id).order_by("line")
        if not (row := rows.first()):
            return _("The list has no row for them, or only one that matches other people too.")
        if row.group != ListRow.Group.READY:
            words = _("Line %(line)d is not sent: %(reason)s.")
            return words % {"line": row.line, "reason": row.get_group_display()}
    outside = _("They were not in the audience when the run started.")
    if reason := _had_left_topic(run, person, run.started_at):
        return f"{outside} {reason}"
    listed_by = _listed_by(run, person)
    if reason := _had_left(person, listed_by) or _had_left_topic(run, person, listed_by):
        return reason + " " + _("That was just after the start, and is the likely cause.")
    audience = run.version.audience
    if person.chat_id > 0 and audience.get("without_people"):
        return _("The run was only for channels and groups.")
    if (
        person.chat_id < 0
        and audience.get("without_chats")
        and person.pk not in audience.get("chats", [])
    ):
        return _("This group or channel was not chosen.")
    if audience.keys() <= {"chats", "without_chats"}:
        return _("It cannot be known: the run was for everyone, and their history shows no cause.")
    # Every other cause has been ruled out.
    return f"{outside} {_clue(run, person)}"


def _came_later(run: Run, person: Subscriber) -> str:
    if not person.joined_by and person.admission:
        return _("They have never subscribed, and their status is “%s”.") % person.status.label
    if not person.joined_by:
        return _("They have never subscribed. A message to the bot is not enough for that.")
    if person.joined_at > run.started_at:
        return _("They joined on %s, after the run started.") % descriptions.value(person.joined_at)
    # An import can give an earlier day of joining, but ids only grow.
    if run.plan_end and person.pk > run.plan_end:
        return _("They were added to Telecast after the run started.")
    return ""


def _had_left(person: Subscriber, moment: datetime) -> str:
    gone = {
        _Kind.UNSUBSCRIBED.value: _("They had unsubscribed, on %s."),
        _Kind.BLOCKED.value: _("They had blocked or removed the bot, on %s."),
        _Kind.UNREACHABLE.value: _("The bot could not reach them, since %s."),
        _Kind.ASKED.value: _("They had been waiting to be accepted, since %s."),
        _Kind.DECLINED.value: _("Their request to join had been declined, on %s."),
        _Kind.BANNED.value: _("They had been banned, on %s."),
        _Kind.UNBANNED.value: _("Their ban had been lifted, on %s, but they had not joined again."),
    }
    is_gone_now = {
        "subscribed": not person.subscribed,
        "reachability": person.reachability != Reachability.REACHABLE,
    }
    for subject, is_gone in is_gone_now.items():
        changes = _changes(person, subject)
        if last := changes.filter(at__lte=moment).last():
            if last.kind in gone:
                return f"{gone[last.kind] % descriptions.value(last.at)} {_source(last)}".strip()
        elif first := changes.first():
            if first.kind not in gone:
                return _("They were not active then, and came back on %s.") % descriptions.value(
                    first.at
                )
        elif is_gone:
            words = _("Their status is “%s”. Since when cannot be known: their history lacks it.")
            return words % person.status.label
    return ""


def _had_left_topic(run: Run, person: Subscriber, moment: datetime) -> str:
    for tag_id in sorted(selection.tags_wanted(run.version.audience)):
        last = _changes(person, tagging.subject_of(tag_id)).filter(at__lte=moment).last()
        if last and last.kind == _Kind.TOPIC_OFF:
            words = _("They had left the topic “%(topic)s”, on %(at)s.")
            return words % {"topic": last.detail, "at": descriptions.value(last.at)}
    return ""


def _listed_by(run: Run, person: Subscriber) -> datetime:
    """When the run had passed them, at the latest. Its last pass goes by id."""
    last_id = run.plan_start if person.pk <= run.plan_start else run.plan_end
    following = run.deliveries.filter(rank=None, subscriber__gt=person.pk, subscriber__lte=last_id)
    following = following.order_by("subscriber_id")
    bounds = [run.ended_at, following.values_list("due_at", flat=True).first()]
    return min([run.started_at + _LONGEST_LISTING, *filter(None, bounds)])


def _source(event: ConsentEvent) -> str:
    """Who recorded an event. Empty for what the person did themselves, or Telegram reported."""
    by_others = {
        Route.ADMIN.value: _("Staff recorded that."),
        Route.IMPORT.value: _("An import recorded that."),
        Route.API.value: _("Another program recorded that, through the API."),
    }
    return by_others.get(event.route, "")


def _clue(run: Run, person: Subscriber) -> str:
    """Only people's own choices have a history. For the rest, today must stand in."""
    audience = run.version.audience
    if person.status != Status.ACTIVE:
        return _("Which part of it left them out cannot be known.")
    if _is_in(person, audience):
        return _(
            "They are in it today. What changed cannot be known: tags and details keep no past."
        )
    if _is_in(person, audience | {"excluded_tags": [], "excluded_segments": []}):
        return _("Today they have a tag or segment that it excludes.")
    return _("They are not in it today either.")


def _why_not_amended(run: Run, parent: Run, person: Subscriber) -> str:
    if run.cleaned or parent.cleaned:
        return _("It cannot be known any more: the rows of this old run have been cleaned up.")
    if not (original := parent.deliveries.filter(subscriber=person).first()):
        return _("They were not in the original run.") + " " + why(parent, person)
    if original.state == Delivery.State.UNKNOWN:
        return _("It is unknown whether they got the original, so there was nothing to change.")
    if original.state != Delivery.State.SENT:
        return _("They have not been sent the original, so there was nothing to change.")
    if run.kind == Run.Kind.CORRECT and (original.version_id or 0) >= run.version_id:
        return _("They were sent the corrected message in the first place.")
    if not run.planned:
        return _("The run is still listing its recipients, and has not come to them yet.")
    return _("Their original was recorded as sent only after this run had listed its recipients.")


def _changes(person: Subscriber, subject: str) -> QuerySet[ConsentEvent]:
    return person.events.filter(subject=subject, changed=True).order_by("at", "pk")


def _is_in(person: Subscriber, audience: Audience) -> bool:
    return selection.recipients(person.bot_id, audience).filter(pk=person.pk).exists()
