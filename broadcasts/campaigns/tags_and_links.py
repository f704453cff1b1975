"""Stores and deletes tags and sign-up links, for the admin and the API alike.

Store between `edits.begin` and `edits.record`, which make the audit entry.
"""

import secrets
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import (
    Exists,
    Expression,
    Func,
    IntegerField,
    Model,
    OuterRef,
    QuerySet,
    Subquery,
)
from django.utils.translation import gettext_lazy

from broadcasts.campaigns import references
from broadcasts.composing import unsubscribe_button
from broadcasts.models import AuditEntry, StaffChat
from broadcasts.runtime import queues
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import bulk, clock, name_limits, sign_up_links, tags
from subscribers.errors import Refusal
from subscribers.models import HAS_JOINED, SignUpLink, Subscriber, Tag, Tagging
from subscribers.phrases import gettext as _

NO_TOPICS = gettext_lazy("A send-only bot has no /settings: switch its updates on.")


def check_name(tag: Tag, name: str) -> None:
    known = tags.by_name(tag.bot)
    if known.get(name.lower(), tag) != tag:
        raise Refusal(_("This bot already has a tag of that name."))
    if not tag.pk:
        name_limits.check_tags(len(known), [name])
    elif name.lower() not in known:
        references.require_free_name(Tag.objects.get(pk=tag.pk))


def check_public(tag: Tag) -> None:
    """A tag that is already a topic may stay one."""
    was_public = Tag.objects.filter(pk=tag.pk, public=True)
    if tag.public and not tag.bot.receives_updates and not was_public.exists():
        raise Refusal(str(NO_TOPICS))


def check_code(link: SignUpLink, code: str) -> None:
    others = link.bot.links.exclude(pk=link.pk)
    is_reserved = code.startswith(StaffChat.CODE_PREFIX) or code == unsubscribe_button.START_CODE
    if is_reserved or others.filter(code=code).exists():
        raise Refusal(_("That code is taken."))


def check_expiry(link: SignUpLink, expires_at: datetime | None) -> None:
    """A time that is already stored may stay, even if it has passed."""
    is_stored = SignUpLink.objects.filter(pk=link.pk, expires_at=expires_at).exists()
    if expires_at and expires_at <= clock.now() and not is_stored:
        raise Refusal(_("That time has passed. To stop a link now, revoke it."))


@transaction.atomic
def store_tag(tag: Tag) -> None:
    name_limits.lock(tag.bot)
    check_name(tag, tag.name)
    check_public(tag)
    tag.save()


@transaction.atomic
def store_link(link: SignUpLink, given: Iterable[Tag]) -> None:
    name_limits.lock(link.bot)
    link.code = link.code or secrets.token_hex(12)
    check_code(link, link.code)
    # Never the rest: it may have been used or revoked since it was read.
    link.save(update_fields=["single_use", "expires_at"] if link.pk else None)
    link.tags.set(given)


@transaction.atomic
def revoke_link(link: SignUpLink, actor: Actor) -> None:
    """Revokes a link for good. Those who have joined by it stay."""
    actor.require("subscribers.change_signuplink", link.bot)
    if SignUpLink.objects.filter(pk=link.pk, revoked_at=None).update(revoked_at=clock.now()):
        actor.audit(AuditEntry.Action.REVOKE_LINK, link.bot, link)


@transaction.atomic
def delete_tag(tag: Tag, actor: Actor) -> None:
    actor.require("subscribers.delete_tag", tag.bot)
    if not Tag.objects.select_for_update().filter(pk=tag.pk).first():
        return
    references.require_unused_tag(tag)
    edits.record_deletion(tag, actor)
    if job := bulk.delete_tag(tag):
        queues.publish_on_commit(queues.BULK_CHANGE, job_id=job.pk)


@transaction.atomic
def delete_link(link: SignUpLink, actor: Actor) -> None:
    actor.require("subscribers.delete_signuplink", link.bot)
    references.require_unused_link(link)
    edits.record_deletion(link, actor)
    link.delete()


def holders_besides(few: QuerySet[Subscriber]) -> Expression:
    """A tag's size, as the difference of two counts that each read only an index."""
    held = Tagging.objects.filter(tag=OuterRef("pk"))
    theirs = few.filter(
        Exists(Tagging.objects.filter(subscriber=OuterRef("pk"), tag=OuterRef(OuterRef("pk"))))
    )
    count = Func("pk", function="COUNT", output_field=IntegerField())
    return Subquery(held.values(n=count)) - Subquery(theirs.values(n=count))


def brought_by_link() -> Expression:
    """How many `sign_up_links.joined_by` finds, in two counts that each have an index."""
    code, bot = OuterRef("code"), OuterRef("bot")
    newcomers = Subscriber.objects.filter(HAS_JOINED, bot=bot, source=code)
    returns = sign_up_links.returns_by(code).filter(subscriber__bot=bot)
    others = returns.exclude(subscriber__source=code)
    return _count(newcomers, "pk") + _count(others, "subscriber")


def _count(rows: QuerySet[Model], field: str) -> Subquery:
    count = Func(field, template="COUNT(DISTINCT %(expressions)s)", output_field=IntegerField())
    return Subquery(rows.values(count=count))
