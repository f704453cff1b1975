from django.db import models


class KeyFingerprint(models.Model):
    """One row, which tells the signing key from any other without giving it away."""

    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()
