from django.db import models


class StoredWork(models.Model):
    """Work that one task at a time does in steps, under a lease (see `subscribers.leases`)."""

    lease_token = models.UUIDField(null=True, editable=False)
    lease_until = models.DateTimeField(null=True, editable=False)
    lapses = models.PositiveSmallIntegerField(default=0, editable=False)

    class Meta:
        abstract = True
