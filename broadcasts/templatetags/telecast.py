from datetime import timedelta

from django import template
from django.utils.translation import gettext as _

from broadcasts.runtime.admin_urls import address

register = template.Library()
register.filter("address", address)


@register.filter
def duration(span: timedelta) -> str:
    hours, rest = divmod(max(1, round(span.total_seconds())), 3600)
    parts = {"hours": hours, "minutes": rest // 60, "seconds": rest % 60}
    if hours:
        return _("%(hours)d h %(minutes)d min") % parts
    return (_("%(minutes)d min %(seconds)d s") if rest >= 60 else _("%(seconds)d s")) % parts
