"""The demo's invented colleagues. None has a password, so nobody can log in as one."""

from datetime import datetime, timedelta

from django.contrib.auth.models import Group, User

from broadcasts.models import Approval, Campaign
from broadcasts.team import accounts, approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import Bot, Route


def create(bot: Bot) -> None:
    for role, bots in (("Editor", [bot]), ("Manager", None)):
        user = User(username=f"sample-{role.lower()}", is_staff=True)
        user.set_unusable_password()
        with accounts.editing(user, OPERATOR):
            user.save()
            user.groups.set(Group.objects.filter(name=role))
            accounts.limit_to(user, bots)


def approve(campaign: Campaign, before: datetime) -> None:
    """The bot does not require it, or a newcomer alone could send nothing."""
    editor, manager = (
        Actor.of_user(Route.ADMIN, User.objects.get(username=name))
        for name in ("sample-editor", "sample-manager")
    )
    approval = approvals.request(campaign, editor)
    approvals.decide(approval, manager, approve=True, comment="The date and the time are right.")
    Approval.objects.filter(pk=approval.pk).update(
        requested_at=before - timedelta(hours=2), decided_at=before - timedelta(minutes=20)
    )
