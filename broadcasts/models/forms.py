from django.db import models


class FormKey(models.Model):
    """One submitted form of the admin. Whoever inserts the row is the one who carries it out."""

    key = models.CharField(max_length=64, unique=True)  # a hash, with the user and the page
    request_hash = models.CharField(max_length=64)
    started_at = models.DateTimeField(db_index=True)
    is_running = models.BooleanField(default=True)
    led_to = models.TextField(blank=True)  # an address, once it has been carried out

    class Meta:
        default_permissions = ()
