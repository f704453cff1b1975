import hashlib
import secrets
from functools import cached_property

from django.conf import settings
from django.contrib.auth.models import Permission
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers.models import Bot


class ApiKey(models.Model):
    NAME_LENGTH = 100
    USUAL_LIMIT, HIGHEST_LIMIT = 600, 1_000_000

    name = models.CharField(
        _("name"),
        max_length=NAME_LENGTH,
        help_text=_("The program that uses it, as the audit log will say."),
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    bots = models.ManyToManyField(Bot, related_name="+", verbose_name=_("bots"))
    permissions = models.ManyToManyField(Permission, related_name="+")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(_("added"), auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    uses = models.PositiveIntegerField(default=0, editable=False)  # in the minute of `used_at`
    requests_per_minute = models.PositiveIntegerField(
        _("requests per minute"),
        default=USUAL_LIMIT,
        db_default=USUAL_LIMIT,
        validators=[MinValueValidator(1), MaxValueValidator(HIGHEST_LIMIT)],
        help_text=_("Beyond this, the program is told to wait for the next minute."),
    )

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")
        default_permissions = ("view", "add", "change")

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        # A fast hash is enough: the secret is random, and too long to guess.
        return hashlib.sha256(secret.encode()).hexdigest()

    def new_secret(self) -> str:
        secret = f"tc_{secrets.token_urlsafe(32)}"
        self.digest = self.digest_of(secret)
        return secret

    @cached_property
    def codenames(self) -> set[str]:
        return set(self.permissions.values_list("codename", flat=True))

    @cached_property
    def bot_ids(self) -> set[int]:
        return set(self.bots.values_list("pk", flat=True))

    def allows(self, permission: str) -> bool:
        return permission.partition(".")[2] in self.codenames
