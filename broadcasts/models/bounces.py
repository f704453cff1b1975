from django.db import models

from subscribers.models import Reachability


class Bounce(models.Model):
    """A person whom a delivery found gone, until `sending.bounces` has dealt with that.

    It has no foreign keys, because checking them would lock the subscriber in a sender's tick.
    """

    run_id = models.BigIntegerField()
    subscriber_id = models.BigIntegerField()
    reachability = models.CharField(max_length=16, choices=Reachability)
    at = models.DateTimeField()
    last_event_id = models.BigIntegerField()  # the newest in anyone's consent history by then
    is_marked = models.BooleanField(db_default=False)  # so that only its credit is left to write

    class Meta:
        default_permissions = ()
