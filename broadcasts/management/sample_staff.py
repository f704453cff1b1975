"""The demo's invented colleagues. None has a password, so nobody can log in as one."""

from django.contrib.auth.models import Group, User

from broadcasts.team import accounts
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot


def create(bot: Bot) -> None:
    for role, bots in (("Editor", [bot]), ("Manager", None)):
        user = User(username=f"sample-{role.lower()}", is_staff=True)
        user.set_unusable_password()
        with accounts.editing(user, OPERATOR):
            user.save()
            user.groups.set(Group.objects.filter(name=role))
            accounts.limit_to(user, bots)
