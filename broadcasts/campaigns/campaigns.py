"""Makes, copies and publishes campaigns."""

import re
from collections.abc import Sequence

from django.db import transaction
from django.utils.text import Truncator

from broadcasts import registry
from broadcasts.botapi import limits
from broadcasts.campaigns import parts, runs, send_checks
from broadcasts.composing import draft_messages, feed_data, liquid_syntax, markup, posts, versions
from broadcasts.composing.media import FILE_KINDS
from broadcasts.composing.message import Message, with_covers
from broadcasts.composing.texts import normalise
from broadcasts.models import Attachment, AuditEntry, Campaign, Issue, Run, Version
from broadcasts.sending import correction_edits, lifecycle
from broadcasts.team import approvals, edits
from broadcasts.team.actors import Actor
from subscribers import clock, tags
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

_HEADLINE = re.compile(r"(?:<img[^<>]*>\s*)*+<h[1-6]>(.+?)</h[1-6]>", re.DOTALL)
_LOOP = re.compile(r"\{%[-\s]*for\s")


def name_from(text: str, article: bool = False) -> str:
    """Its first words, up to a loop, or an article's headline."""
    text = normalise(text, article)
    headline = _HEADLINE.match(text)
    plain = markup.plain_text(headline[1] if headline else text)
    before_loop, whole = (
        re.sub(liquid_syntax.PIECE, _in_a_name, each) for each in (_LOOP.split(plain)[0], plain)
    )
    words = before_loop.strip() or whole
    return Truncator(" ".join(words.split())).chars(60) or _("A post from Telegram")


def _in_a_name(piece: re.Match[str]) -> str:
    """A field reads as [amount], and a condition is left out."""
    field = re.match(r"\{\{[-\s]*(?:data\.)?([\w.]+)", piece[0])
    return f"[{field[1]}]" if field else " "


def from_text(
    bot: Bot, text: str, actor: Actor, tag_names: Sequence[str] = (), **fields: object
) -> Campaign:
    """A campaign named after its first words. Call it in a transaction."""
    name, chosen = name_from(text), tags.find(bot, tag_names)
    campaign = Campaign.objects.create_with_text(
        text, bot=bot, name=name, created_by=actor.user, **fields
    )
    campaign.tags.set(chosen)
    edits.record(campaign, {}, actor)
    return campaign


def send_text(
    bot: Bot,
    text: str,
    key: str,
    actor: Actor,
    tag_names: Sequence[str] = (),
    paid: bool = False,
    bypass_reason: str = "",
) -> Run:
    actor.require("broadcasts.send_campaign", bot)
    if key.isprintable() and (earlier := Run.objects.filter(key=key).first()):
        runs.find_by_key(key, _as_first_asked(earlier, bot, text, tag_names, paid))
        return earlier
    draft_messages.checked_text(bot, text, limits.TEXT_LENGTH)
    with transaction.atomic():
        campaign = from_text(bot, text, actor, tag_names, paid=paid)
    return send_or_discard(campaign, key, actor, bypass_reason)[0]


def send_or_discard(
    campaign: Campaign, key: str, actor: Actor, bypass_reason: str = "", request: object = None
) -> tuple[Run, bool]:
    """Sends a campaign that was made only for this, and deletes it if it starts no run.

    One transaction around both would hold SQLite's lock while the text is tried on its audience.
    """
    try:
        version = versions.draft(campaign)
        return runs.start_run(version, key, actor, bypass_reason=bypass_reason, request=request)
    finally:
        if not campaign.runs.exists():
            discard(campaign, actor)


@transaction.atomic
def discard(campaign: Campaign, actor: Actor) -> None:
    edits.record_deletion(campaign, actor)
    campaign.delete()


def _as_first_asked(run: Run, bot: Bot, text: str, tag_names: Sequence[str], paid: bool) -> object:
    """What `start_run` hashed for this call, if it is the call that started the run.

    The hash has tags by id, so a name that is gone may stand for any of the run's.
    """
    first = run.campaign.versions.earliest("pk")  # a correction gives the run a later one
    known, names = tags.by_name(bot), {name.strip().lower() for name in tag_names}
    ids = {known[name].pk for name in names & known.keys()}
    unnamed = set(first.audience.get("tags", [])) - ids
    if len(unnamed) == len(names - known.keys()):
        ids |= unnamed
    elif names - known.keys():
        return None
    variants = {"": {"text": markup.normalise(text), "buttons": []}}
    audience = {"tags": sorted(ids)} if ids else {}
    message, rules = first.message | {"variants": variants}, first.rules | {"paid": paid}
    return [Run.Kind.SEND, bot.pk, message, audience, rules]


@transaction.atomic
def publish(version: Version, actor: Actor, before_approval: bool = False) -> None:
    """Make this what the campaign's schedules, hook and direct messages send.

    Each of those asks for the approval again, so one that is missing lets nothing out.
    """
    campaign = version.campaign
    send_checks.require_right_to_send(version, actor)
    if not before_approval:
        approvals.enforce(version, actor)
    for schedule in campaign.schedules.exclude(next_due_at=None, paused=False):
        send_checks.check_for_many(version, feed_data.EXAMPLE if schedule.feed_id else None)
    if "list" in version.audience:
        send_checks.check_one_time(campaign)
        send_checks.check_no_list(is_sent_by_others(campaign))
    for check in registry.added().publish_checks:
        check(version)
    campaign.published = versions.store(version)
    campaign.save(update_fields=["published"])
    campaign.steps.update(is_draft=False)
    _give_to_waiting_steps(campaign, campaign.published)
    actor.audit(AuditEntry.Action.PUBLISH, campaign.bot, campaign)


def is_sent_by_others(campaign: Campaign) -> bool:
    """Whether a program or an automation sends its published version."""
    return campaign.runs.rolling().exists() or any(
        sends(campaign) for sends in registry.added().sends_campaign
    )


def _give_to_waiting_steps(campaign: Campaign, version: Version) -> None:
    """Updates steps' open runs, unless the audience or rules differ from those approved."""
    waiting = campaign.runs.filter(step__isnull=False, ended_at=None).exclude(version=version)
    for run_id in waiting.order_by("pk").values_list("pk", flat=True):
        run = lifecycle.lock(run_id)
        old, new = Message.of(run.version), Message.of(version)
        # Someone may be in the middle of a post, and must be able to go on with the new one.
        can_go_on = correction_edits.has_same_shape(old, new) or not (old.parts or new.parts)
        if can_go_on and (run.version.audience, run.version.rules) == (
            version.audience,
            version.rules,
        ):
            run.version, run.accepted_variants, run.takes_until = version, [], None
            run.save(update_fields=["version", "accepted_variants", "takes_until"])
            runs.store_links(run)


def set_archived(campaign: Campaign, archived: bool, actor: Actor) -> None:
    actor.require("broadcasts.change_campaign", campaign.bot)
    if archived and campaign.schedules.exclude(next_due_at=None).exists():
        raise Refusal(_("“%s” has an active schedule: pause or delete that first.") % campaign)
    ready = Issue.objects.filter(campaign=campaign, campaign__published__isnull=False)
    if archived and ready.filter(due_at__gt=clock.now()).exists():
        raise Refusal(_("It is scheduled as an issue: take it out of its slot first."))
    if archived and (step := campaign.steps.filter(removed=False).first()):
        words = _("The automation “%s” sends it: remove that step first.")
        raise Refusal(words % step.automation)
    if Campaign.objects.filter(pk=campaign.pk, archived=not archived).update(archived=archived):
        edits.record_archiving(campaign, archived, actor)


def photo_path(campaign: Campaign, key: str) -> str | None:
    """Where a picture of the campaign, or of one of its versions, is stored."""
    stored = Attachment.objects.filter(part__campaign=campaign)
    files = with_covers(list(map(draft_messages.file_of, stored)))
    for version in campaign.versions.only("message", "campaign"):
        files += Message.of(version).files
    shown = (file for file in files if FILE_KINDS[file["kind"]].is_shown(file["name"]))
    return next((file["path"] for file in shown if file["key"] == key), None)


@transaction.atomic
def duplicate(
    original: Campaign, bot: Bot, actor: Actor, **changed: object
) -> tuple[Campaign, list[str]]:
    """Returns the copy, and the names of what it chooses that the other bot does not have."""
    actor.require("broadcasts.add_campaign", bot)
    copy = Campaign.with_hidden.get(pk=original.pk)
    for name in Campaign.STATE:
        setattr(copy, name, getattr(Campaign(), name))
    copy.pk, copy.bot, copy.created_by = None, bot, actor.user
    copy.name = (_("Copy of %s") % original.name)[:200]
    copy.goes_to_list = original.goes_to_list
    if bot != original.bot:
        copy.selection = {}
    for name, value in changed.items():
        setattr(copy, name, value)
    copy.save()
    for written in posts.by_place(posts.stored(original)).values():
        if bot != original.bot:
            written.part.copy_of = None
        parts.store_copy(written, copy, written.part.arm)

    missing = [_("the selected subscribers")] if original.selection != copy.selection else []
    for field in Campaign.TAGS_AND_SEGMENTS:
        for chosen in getattr(original, field).all():
            same = type(chosen).objects.filter(bot=bot, name=chosen.name)
            if namesake := chosen if bot == original.bot else same.first():
                getattr(copy, field).add(namesake)
            else:
                missing.append(chosen.name)
    for chat in original.channels.all():
        if same_chat := bot.subscribers.filter(chat_id=chat.chat_id).first():
            copy.channels.add(same_chat)
        else:
            missing.append(str(chat))
    edits.record_copy(original, copy, actor)
    return copy, missing
