import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("subscribers", "0006_times_of_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="bot",
            name="service_per_day",
            field=models.PositiveIntegerField(
                db_default=1000,
                default=1000,
                help_text="For all of them together. Further ones are skipped until midnight UTC.",
                verbose_name="most service messages a day to unsubscribed people",
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, verbose_name="name")),
                ("data", models.JSONField(default=dict)),
                (
                    "value",
                    models.DecimalField(
                        decimal_places=4, max_digits=15, null=True, verbose_name="value"
                    ),
                ),
                ("at", models.DateTimeField(verbose_name="time")),
                ("key_digest", models.CharField(max_length=64)),
                ("request_hash", models.CharField(max_length=64)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="subscribers.bot",
                    ),
                ),
                (
                    "subscriber",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="activity",
                        to="subscribers.subscriber",
                    ),
                ),
            ],
            options={
                "verbose_name": "event",
                "verbose_name_plural": "events",
                "default_permissions": ("view", "add"),
                "indexes": [
                    models.Index(fields=["subscriber", "name", "at"], name="events_by_person"),
                    models.Index(fields=["at"], name="events_by_age"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("bot", "key_digest"), name="happened_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="EventName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="event_names",
                        to="subscribers.bot",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("bot", "name"), name="event_named_once")
                ],
            },
        ),
    ]
