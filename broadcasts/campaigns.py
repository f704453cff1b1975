"""Makes, copies and publishes campaigns."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from broadcasts import runs
from broadcasts.composing import markup, versions
from broadcasts.models import Attachment, AuditEntry, Button, Campaign, Run, Translation, Version
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import tags
from subscribers.errors import Refusal
from subscribers.models import Bot


def name_from(text: str) -> str:
    words = " ".join(markup.plain_text(markup.normalise(text)).split())
    return Truncator(words).chars(60) or _("A post from Telegram")


def from_text(
    bot: Bot, text: str, actor: Actor, tag_names: Sequence[str] = (), **fields: object
) -> Campaign:
    """A campaign named after its first words. Call it in a transaction with whatever follows."""
    name, chosen = name_from(text), tags.find(bot, tag_names)
    campaign = Campaign.objects.create(
        bot=bot, name=name, text=text, created_by=actor.user, **fields
    )
    campaign.tags.set(chosen)
    return campaign


@transaction.atomic
def send_text(
    bot: Bot,
    text: str,
    key: str,
    actor: Actor,
    tag_names: Sequence[str] = (),
    paid: bool = False,
    bypass_reason: str = "",
) -> Run:
    campaign = from_text(bot, text, actor, tag_names, paid=paid)
    run, is_new = runs.start_run(versions.draft(campaign), key, actor, bypass_reason=bypass_reason)
    transaction.set_rollback(not is_new)
    return run


@transaction.atomic
def publish(version: Version, actor: Actor) -> None:
    """Make this what the campaign's schedules send."""
    campaign = version.campaign
    runs.require_right_to_send(version, actor)
    approvals.enforce(version, actor)
    campaign.published = versions.store(version)
    campaign.save(update_fields=["published"])
    actor.audit(AuditEntry.Action.PUBLISH, campaign.bot, campaign)


def set_archived(campaign: Campaign, archived: bool, actor: Actor) -> None:
    actor.require("broadcasts.change_campaign", campaign.bot)
    if archived and campaign.schedules.exclude(next_due_at=None).exists():
        raise Refusal(_("“%s” has an active schedule: pause or delete that first.") % campaign)
    Campaign.objects.filter(pk=campaign.pk).update(archived=archived)


def photo_path(campaign: Campaign, key: str) -> str | None:
    """Where a photo of the campaign, or of one of its versions, is stored."""
    files = [versions.file_of(attachment) for attachment in campaign.attachments.all()]
    for media in campaign.versions.values_list("message__media", flat=True):
        files += media
    return next((f["path"] for f in files if f["key"] == key and f["kind"] == "photo"), None)


@transaction.atomic
def duplicate(original: Campaign, bot: Bot, actor: Actor) -> tuple[Campaign, list[str]]:
    """Also returns the names of tags and segments that the other bot does not have."""
    actor.require("broadcasts.add_campaign", bot)
    copy = Campaign.objects.get(pk=original.pk)
    copy.pk, copy.bot, copy.created_by = None, bot, actor.user
    copy.name = (_("Copy of %s") % original.name)[:200]
    copy.published, copy.archived = None, False
    if bot != original.bot:
        copy.selection, copy.copy_of = {}, None
    copy.save()
    parts: list[Translation | Attachment | Button] = [
        *original.translations.all(),
        *original.attachments.all(),
        *original.buttons.all(),
    ]
    for part in parts:
        part.pk, part.campaign = None, copy
        part.save()

    missing = [_("the selected subscribers")] if original.selection != copy.selection else []
    for field in Campaign.AUDIENCE:
        for chosen in getattr(original, field).all():
            same = type(chosen).objects.filter(bot=bot, name=chosen.name)
            if namesake := chosen if bot == original.bot else same.first():
                getattr(copy, field).add(namesake)
            else:
                missing.append(chosen.name)
    return copy, missing
