"""The ready-made groups. Each has the permissions of the one before it, and more."""

from django.contrib.auth.models import Group, Permission
from django.utils.translation import gettext_noop

_ROLES = {
    gettext_noop("Viewer"): (
        "view_(bot|subscriber|tag|segment|signuplink|campaign|schedule|run|delivery|approval)"
    ),
    gettext_noop(
        "Editor"
    ): "(add|change)_(campaign|tag|segment|signuplink)|delete_(campaign|segment|signuplink)",
    gettext_noop(
        "Sender"
    ): "send_campaign|(control|correct|recall)_run|(add|change|delete)_schedule",
    gettext_noop("Manager"): (
        "(add|change)_bot|(add|change|export|erase)_subscriber|(view|add)_import|delete_tag"
        "|send_(urgent|paid)|resend_unknown|approve_campaign|view_auditentry"
    ),
}


def install() -> None:
    """A group that exists is left as staff have edited it."""
    ours = Permission.objects.filter(content_type__app_label__in=("subscribers", "broadcasts"))
    patterns = []
    for name, pattern in _ROLES.items():
        patterns.append(pattern)
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            group.permissions.set(ours.filter(codename__regex=f"^({'|'.join(patterns)})$"))
