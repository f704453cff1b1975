"""Who asks for a change and by which route: what they may do, and the record that they did."""

from dataclasses import dataclass
from typing import Self

from django.contrib.auth.models import AnonymousUser, Group, User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet

from broadcasts.models import ApiKey, AuditEntry, Campaign
from broadcasts.team import roles
from subscribers import phrases, prepared
from subscribers.models import Bot, Route
from subscribers.phrases import gettext as _

_IN_THE_MAKERS_NAME = ("broadcasts.approve_campaign", "broadcasts.bypass_approval")


class MissingRight(PermissionDenied):
    def __init__(self, permission: str) -> None:
        super().__init__(_("You do not have the permission for this."))
        self.permission = permission


class MakerLacksRight(PermissionDenied):
    def __init__(self) -> None:
        super().__init__(_("This is done in the name of the key's maker, who may not do it."))


@dataclass(frozen=True)
class Actor:
    """A member of staff, an API key, or the system, which may do anything.

    A deleted user leaves None in the rows that named them, and such an actor may do nothing.
    """

    route: Route
    user: User | None = None
    key: ApiKey | None = None
    is_system: bool = False  # the command line, a schedule or an automation

    @classmethod
    def of_user(cls, route: Route, user: User | AnonymousUser | None) -> Self:
        if not isinstance(user, User) or user.pk is None:
            raise PermissionDenied(_("You do not have the permission for this."))
        return cls(route, user)

    @classmethod
    def of_key(cls, key: ApiKey | None, route: Route = Route.API) -> Self:
        if key is None:
            raise PermissionDenied(_("You do not have the permission for this."))
        return cls(route, key=key)

    @classmethod
    def as_recorded(cls, route: Route, user: User | None, key: ApiKey | None = None) -> Self:
        """Whoever a stored row names, for work that goes on even if they have been deleted."""
        return cls(route, user, key)

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    @property
    def person(self) -> User | None:
        """Whoever made a key is its author, or they could approve their own words through it."""
        return self.key.created_by if self.key else self.user

    @property
    def full_name(self) -> str:
        return f"{self.key} ({self.person})" if self.key and self.person else self.name

    @property
    def is_limited(self) -> bool:
        if self.user and not self.key:
            return not self.user.is_superuser and hasattr(self.user, "bot_limit")
        return self.key is not None

    @property
    def name(self) -> str:
        return str(self.user or self.key or "")

    def bots(self) -> QuerySet[Bot]:
        if self.key:
            return self.key.bots.all()
        if self.user and self.is_limited:
            return self.user.bot_limit.bots.all()
        return Bot.objects.all() if self.user or self.is_system else Bot.objects.none()

    def may(self, permission: str) -> bool:
        if self.key:
            return self.key.allows(permission)
        if self.user:
            return self.user.is_staff and self.user.has_perm(permission)
        return self.is_system

    def require(self, permission: str, bot: Bot) -> None:
        if not self.may(permission):
            raise MissingRight(permission)
        if self.is_limited and not (bot.pk in self.key.bot_ids if self.key else bot in self.bots()):
            raise PermissionDenied(_("You do not have the permission for this."))
        if self.key and permission in _IN_THE_MAKERS_NAME and self.person:
            maker = Actor(self.route, self.person)
            if not (maker.may(permission) and bot in maker.bots()):
                raise MakerLacksRight

    def audit(
        self, action: AuditEntry.Action, bot: Bot | None, subject: Model | str, detail: str = ""
    ) -> None:
        if isinstance(subject, Model):
            name = roles.title(subject) if isinstance(subject, Group) else subject
            kind = subject._meta.verbose_name
            if isinstance(subject, Campaign) and subject.kept_as == Campaign.Kept.TEMPLATE:
                kind = _("template")
            subject = phrases.fill("%s %s: %s", kind, subject.pk, name)
        entry = AuditEntry(
            who=self.name,
            route=self.route,
            action=action,
            bot=bot,
            subject=subject,
            detail=detail,
        )
        prepared.insert(entry)


OPERATOR = Actor(Route.COMMAND, is_system=True)
SCHEDULER = Actor(Route.SCHEDULE, is_system=True)
AUTOMATION = Actor(Route.AUTOMATION, is_system=True)
