"""Tells whoever started a run, in Telegram, that it has ended or paused itself."""

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.bot import replies, staff_chats
from broadcasts.composing import markup
from broadcasts.models import Run
from broadcasts.reporting import run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import progress


def send_due() -> None:
    due = Run.objects.filter(notice_due=True)
    for run in due.select_related("bot", "campaign", "started_by"):
        chat_id = staff_chats.chat_of(run.started_by, run.bot) if run.started_by else None
        with staff_chats.speaking_in(run.bot, chat_id):
            summary = _summary(run) if chat_id else ""
        with transaction.atomic():
            if due.filter(pk=run.pk).update(notice_due=False) and chat_id:
                replies.say(run.bot, chat_id, summary)


def _summary(run: Run) -> str:
    counts = +progress.by_state(progress.totals(run))
    lines = [
        f"{run}: {run_status.of(run).label}",
        run.get_pause_reason_display(),
        ", ".join(f"{run.delivery_labels[state]}: {intcomma(n)}" for state, n in counts.items()),
    ]
    if settings.PUBLIC_URL:
        lines.append(settings.PUBLIC_URL + address(run))
    else:
        lines.append(_("The report is in the admin, as run %d.") % run.pk)
    return markup.escape("\n".join(filter(None, lines)))
