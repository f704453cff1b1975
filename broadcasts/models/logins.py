from django.conf import settings
from django.db import models


class LoginLink(models.Model):
    """An invitation or a reset of the password. It is deleted when it is used."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="login_link")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class PrintedPassword(models.Model):
    """Marks an account whose password may be in a log. It is deleted when that is changed."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()


class WrongCode(models.Model):
    """A second factor's code that was tried after the right password, and was not accepted."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="wrong_codes")
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()
