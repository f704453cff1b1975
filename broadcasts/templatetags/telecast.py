from datetime import datetime, timedelta
from uuid import uuid4

from django import template
from django.contrib.auth.models import User
from django.template.defaultfilters import floatformat
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from broadcasts.admin.frame import help_links
from broadcasts.campaigns import send_checks
from broadcasts.models import Campaign, Version
from broadcasts.monitoring import workers
from broadcasts.reporting import run_status
from broadcasts.runtime import command_line, queues
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import languages, money, phrases
from subscribers.models import Route

register = template.Library()
register.filter("address", address)
register.filter("help_address", help_links.address)
register.filter("language_in_words", languages.name)
register.filter("money", money.in_words)
register.filter("worded", phrases.worded)
register.filter("standing", run_status.of)
register.simple_tag(command_line.of, name="command")


@register.filter
def may_be_sent_by(sending: Campaign | Version | None, user: User) -> bool:
    return sending is None or send_checks.may_send_such(sending, Actor.of_user(Route.ADMIN, user))


@register.simple_tag
def button_key() -> SafeString:
    """The key of a form that is only a button. See admin/frame/form_keys.py."""
    return format_html('<input type="hidden" name="form_key" value="{}">', uuid4().hex)


@register.filter
def duration(span: timedelta) -> str:
    hours, rest = divmod(max(1, round(span.total_seconds())), 3600)
    parts = {"hours": hours, "minutes": rest // 60, "seconds": rest % 60}
    if hours:
        return _("%(hours)d h %(minutes)d min") % parts
    return (_("%(minutes)d min %(seconds)d s") if rest >= 60 else _("%(seconds)d s")) % parts


@register.simple_tag
def queues_without_worker() -> str:
    """The list is empty if there is no worker at all."""
    missing = workers.unattended_queues()
    return ", ".join(missing) if len(missing) < len(queues.NAMES) else ""


@register.filter
def percent_of(count: int, total: int) -> str:
    return f"{floatformat(100 * count / total, 1)}%"


@register.filter
def next_minute(moment: datetime) -> datetime:
    """Pages show no seconds, and a time by which something is done must not lose them."""
    return moment + timedelta(minutes=1, microseconds=-1)
