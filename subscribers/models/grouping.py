from datetime import datetime
from typing import Any

from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models import Case, F, When
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from subscribers import phrases
from subscribers.audiences import SegmentRule
from subscribers.models.bot import Bot
from subscribers.models.stamps import Stamp


class Tags(models.Manager["Tag"]):
    def get_queryset(self) -> models.QuerySet["Tag"]:
        return super().get_queryset().filter(deleted=False)


class Tag(models.Model):
    NAME_LENGTH = 100
    SEPARATORS = ",;|，；、\n"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="tags", verbose_name=_("bot"))
    name = models.CharField(
        _("name"),
        max_length=NAME_LENGTH,
        validators=[
            RegexValidator(
                f"[{SEPARATORS}]",
                _("A tag cannot hold a comma, semicolon or bar: they separate tags in files."),
                inverse_match=True,
            )
        ],
    )
    public = models.BooleanField(
        _("public topic"),
        default=False,
        help_text=_("Subscribers see it under /settings, and can follow or leave it."),
    )
    renamed_at = models.DateTimeField(null=True, editable=False)
    # It is gone for all to see, and stays only until its holders have lost it.
    deleted = models.BooleanField(default=False, db_default=False, editable=False)

    objects = Tags()
    with_deleted = models.Manager["Tag"]()

    class Meta:
        verbose_name = _("tag")
        verbose_name_plural = _("tags")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                "bot",
                Lower("name"),
                name="one_tag_per_name",
                violation_error_message=_("This bot already has a tag of that name."),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic(savepoint=False)
    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding:
            return super().save(*args, **kwargs)
        if kwargs.get("update_fields"):
            kwargs["update_fields"] = [*kwargs["update_fields"], "renamed_at"]
        self.renamed_at = Case(When(name=self.name, then=F("renamed_at")), default=Stamp())
        super().save(*args, **kwargs)
        del self.renamed_at  # so that it is read when it is wanted


class Attribute(models.Model):
    """A name in use among a bot's subscribers' attributes, listed so that nothing must scan."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="attributes", verbose_name=_("bot"))
    name = models.CharField(_("name"), max_length=100)
    # People type its values as answers, or once did, so a value does not prove who someone is.
    has_typed_answers = models.BooleanField(default=False, db_default=False, editable=False)
    problem = phrases.PhraseField(blank=True, editable=False)  # why its last renaming was given up

    class Meta:
        verbose_name = _("attribute")
        verbose_name_plural = _("attributes")
        ordering = ["id"]
        constraints = [models.UniqueConstraint("bot", "name", name="one_attribute_per_name")]

    def __str__(self) -> str:
        return self.name


class Segment(models.Model):
    class Match(models.TextChoices):
        ALL = "all", _("all of the conditions")
        ANY = "any", _("any of the conditions")

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="segments", verbose_name=_("bot"))
    name = models.CharField(_("name"), max_length=100)
    match = models.CharField(_("must match"), max_length=3, choices=Match, default=Match.ALL)
    conditions = models.JSONField(_("conditions"), default=list)

    class Meta:
        verbose_name = _("segment")
        verbose_name_plural = _("segments")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def rule(self) -> SegmentRule:
        return {"name": self.name, "match": self.match, "conditions": self.conditions}


class SignUpLink(models.Model):
    class State(models.TextChoices):
        OPEN = "open", _("It works")
        USED = "used", _("Used")
        EXPIRED = "expired", _("Expired")
        REVOKED = "revoked", _("Revoked")

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="links", verbose_name=_("bot"))
    code = models.SlugField(
        _("code"),
        max_length=64,
        help_text=_("Such as spring-poster. It becomes the source of those who join by the link."),
    )
    tags = models.ManyToManyField(Tag, blank=True, verbose_name=_("tags to apply"))
    single_use = models.BooleanField(
        _("single use"),
        default=False,
        db_default=False,
        help_text=_("It works only for the first person who opens it, so do not try it yourself."),
    )
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    used_at = models.DateTimeField(null=True, editable=False)  # of a single-use link
    revoked_at = models.DateTimeField(null=True, editable=False)
    # Empty for a link of an earlier release.
    created_at = models.DateTimeField(null=True, default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("sign-up link")
        verbose_name_plural = _("sign-up links")
        constraints = [models.UniqueConstraint(fields=["bot", "code"], name="one_link_per_code")]

    def __str__(self) -> str:
        return self.code

    @property
    def address(self) -> str:
        return self.bot.start_link(self.code)

    @property
    def state(self) -> "SignUpLink.State":
        return self.state_at(timezone.now())

    def state_at(self, moment: datetime) -> "SignUpLink.State":
        if self.revoked_at:
            return self.State.REVOKED
        if self.used_at:
            return self.State.USED
        if self.expires_at and self.expires_at <= moment:
            return self.State.EXPIRED
        return self.State.OPEN
