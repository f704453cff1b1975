"""The ready-made groups. All but Support have the permissions of the one before, and more."""

from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.utils.translation import gettext_noop

from broadcasts.models import RoleGrant
from subscribers import phrases

# No role has bypass_approval or switch_off_approval: a superuser grants those by name.
_ROLES = {
    gettext_noop("Viewer"): """
        view_bot view_subscriber view_tag view_segment view_signuplink view_campaign
        view_schedule view_run view_delivery view_approval view_event view_automation view_enrolment
        view_conversation view_hook view_attribute
    """,
    gettext_noop("Editor"): """
        add_campaign change_campaign delete_campaign add_tag change_tag add_segment
        change_segment delete_segment add_signuplink change_signuplink delete_signuplink
        add_attribute
        view_listrow
    """,
    gettext_noop("Sender"): """
        send_campaign control_run correct_run recall_run add_schedule change_schedule
        delete_schedule send_direct add_automation change_automation delete_automation
        change_conversation change_hook
    """,
    gettext_noop("Manager"): """
        add_bot change_bot add_subscriber change_subscriber export_subscriber erase_subscriber
        view_import add_import delete_tag send_urgent send_paid resend_unknown approve_campaign
        view_auditentry undo_import send_service add_event admit_subscriber ban_subscriber
        view_webhook add_webhook change_webhook delete_webhook view_webhookcall relay_update
        change_attribute delete_attribute view_service
    """,
}
_APART = {gettext_noop("Support"): "view_conversation change_conversation"}


def is_ready_made(role: Group) -> bool:
    return role.name in _ROLES or role.name in _APART


def title(role: Group) -> str:
    """A name that staff chose stays as they wrote it."""
    return phrases.gettext(role.name) if is_ready_made(role) else role.name


@transaction.atomic
def install() -> None:
    """Give each role the rights that it has never been given, and leave staff's edits alone."""
    ours = Permission.objects.filter(content_type__app_label__in=("subscribers", "broadcasts"))
    codenames: list[str] = []
    for name, further in (_ROLES | _APART).items():
        codenames = further.split() + ([] if name in _APART else codenames)
        group, _is_new = Group.objects.get_or_create(name=name)
        granted = RoleGrant.objects.filter(group=group).values("codename")
        new = list(ours.filter(codename__in=codenames).exclude(codename__in=granted))
        group.permissions.add(*new)
        RoleGrant.objects.bulk_create(
            [RoleGrant(group=group, codename=right.codename) for right in new],
            ignore_conflicts=True,
        )
