"""What staff and API keys do with webhooks."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from broadcasts.features.webhooks import outbox, protocol
from broadcasts.models import AuditEntry, ConsentBatch, Webhook, WebhookCall
from broadcasts.runtime import outbound
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import batches, clock, keys
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

ADD, CHANGE = "broadcasts.add_webhook", "broadcasts.change_webhook"
DELETE, VIEW = "broadcasts.delete_webhook", "broadcasts.view_webhook"
VIEW_CALLS = "broadcasts.view_webhookcall"
KEPT_FOR = timedelta(days=14)
MOST_PER_BOT = 10

_State = WebhookCall.State
_LONGEST_ATTEMPT = timedelta(minutes=1)


def check_address(webhook: Webhook, url: str) -> None:
    """An address that is unchanged passes, so that a webhook can always be switched off."""
    if not webhook.pk or not Webhook.objects.filter(pk=webhook.pk, url=url).exists():
        outbound.check(url)


@transaction.atomic
def save(webhook: Webhook, actor: Actor) -> str:
    """Returns the secret of a new webhook."""
    actor.require(CHANGE if webhook.pk else ADD, webhook.owner)
    check_address(webhook, webhook.url)
    before, secret = edits.begin(webhook), ""
    if webhook.pk:
        moved = Webhook.objects.filter(pk=webhook.pk).exclude(url=webhook.url)
        moved.update(failures=0, held_until=None)
        webhook.save(update_fields=["url", "topics", "active"])
    elif Webhook.objects.filter(bot=webhook.bot).count() >= MOST_PER_BOT:
        raise Refusal(_("A bot can have at most %d outgoing webhooks.") % MOST_PER_BOT)
    else:
        secret = _new_secret(webhook)
        webhook.save()
    edits.record(webhook, before, actor)
    return secret


@transaction.atomic
def replace_secret(webhook: Webhook, actor: Actor) -> str:
    actor.require(CHANGE, webhook.owner)
    secret = _new_secret(webhook)
    webhook.save(update_fields=["encrypted_secret"])
    actor.audit(AuditEntry.Action.EDIT, webhook.bot, webhook, _("Replaced the secret"))
    return secret


@transaction.atomic
def delete(webhook: Webhook, actor: Actor) -> None:
    actor.require(DELETE, webhook.owner)
    edits.record_deletion(webhook, actor)
    webhook.delete()


def send_test(webhook: Webhook, actor: Actor) -> None:
    _require_usable(webhook, actor)
    _end_hold(webhook)
    outbox.store([webhook.pk], "", [outbox.News("test", {})])


def retriable(calls: QuerySet[WebhookCall]) -> QuerySet[WebhookCall]:
    tried = calls.filter(state__in=(_State.WAITING, _State.FAILED), attempts__gt=0)
    under_way = {"status": None, "problem": "", "tried_at__gt": clock.now() - _LONGEST_ATTEMPT}
    return tried.exclude(**under_way)


def retry(webhook: Webhook, calls: QuerySet[WebhookCall], actor: Actor) -> int:
    """Gives those that were tried and not accepted all their attempts again, from now."""
    _require_usable(webhook, actor)
    count, wanted = 0, retriable(calls.filter(webhook=webhook))
    for ids in batches.of_ids(wanted):
        again = wanted.filter(pk__in=ids)
        count += again.update(state=_State.WAITING, retried_after=F("attempts"), due_at=clock.now())
        batches.let_others_write()
    if count:
        _end_hold(webhook)
        words = _("Calls retried: %d") % count
        actor.audit(AuditEntry.Action.EDIT, webhook.bot, webhook, words)
        outbox.wake_on_commit()
    return count


def waiting(webhook: Webhook) -> int:
    packed = ConsentBatch.objects.filter(webhook=webhook).aggregate(left=Sum("left", default=0))
    return webhook.calls.filter(state=_State.WAITING).count() + packed["left"]


def held_until(webhook: Webhook) -> datetime | None:
    """The end of the pause that its receiver asked for, while that lasts."""
    return webhook.held_until if webhook.held_until and webhook.held_until > clock.now() else None


def failed(webhook: Webhook) -> int:
    return webhook.calls.filter(state=_State.FAILED).count()


def encrypt_again() -> None:
    """Encrypts the secrets under the first encryption key. Call it in a transaction."""
    for webhook in Webhook.objects.select_for_update(no_key=True):
        try:
            webhook.encrypted_secret = keys.encrypt(keys.decrypt(webhook.encrypted_secret))
        except Refusal:
            words = _("No key opens the secret of the webhook %s: replace that secret first.")
            raise Refusal(words % webhook) from None
        webhook.save(update_fields=["encrypted_secret"])


def _require_usable(webhook: Webhook, actor: Actor) -> None:
    actor.require(CHANGE, webhook.owner)
    if not webhook.active:
        raise Refusal(_("The webhook is switched off."))


def _end_hold(webhook: Webhook) -> None:
    """Whoever asks for a call now knows better than the receiver's last response."""
    Webhook.objects.filter(pk=webhook.pk).update(held_until=None)


def _new_secret(webhook: Webhook) -> str:
    secret = protocol.new_secret()
    webhook.encrypted_secret = keys.encrypt(secret)
    return secret
