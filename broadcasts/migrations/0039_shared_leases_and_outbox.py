from django.db import migrations, models
from django.utils import timezone

OPERATORS = 0


def move_run_events(apps, schema_editor):
    """What waits for TELECAST_WEBHOOK_URL keeps its id, its attempts and its receiver's pause."""
    events = apps.get_model("broadcasts", "RunEvent").objects.order_by("due_at")
    if not events.exists():
        return
    held_until = events.aggregate(until=models.Max("held_until"))["until"]
    apps.get_model("broadcasts", "Webhook").objects.create(pk=OPERATORS, held_until=held_until)
    Call = apps.get_model("broadcasts", "WebhookCall")
    Call.objects.bulk_create(
        Call(
            webhook_id=OPERATORS,
            key=event.pk,
            topic="runs",
            event=f"run.{event.state}",
            run_id=event.run_id,
            attempts=event.attempts,
            created_at=timezone.now(),
            due_at=event.due_at,
        )
        for event in events
    )
    _check_now(schema_editor)


def drop_operators_webhook(apps, schema_editor):
    apps.get_model("broadcasts", "Webhook").objects.filter(pk=OPERATORS).delete()
    _check_now(schema_editor)


def _check_now(schema_editor):
    """PostgreSQL alters no table that has checks pending."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


def lease_fields():
    return [
        ("lease_token", models.UUIDField(editable=False, null=True)),
        ("lease_until", models.DateTimeField(editable=False, null=True)),
        ("lapses", models.PositiveSmallIntegerField(default=0, editable=False)),
    ]


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0038_item_pictures")]

    operations = [
        migrations.CreateModel(
            "TaskLease",
            [
                *lease_fields(),
                ("task", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
            options={"default_permissions": ()},
        ),
        *(migrations.AddField("feed", *field) for field in lease_fields()),
        migrations.RenameField("poller", "token", "lease_token"),
        migrations.RenameField("poller", "expires_at", "lease_until"),
        *(migrations.AlterField("poller", *field) for field in lease_fields()[:2]),
        migrations.AddField("poller", *lease_fields()[2]),
        migrations.AlterField(
            "webhook",
            "bot",
            models.ForeignKey(
                "subscribers.bot",
                models.CASCADE,
                null=True,
                related_name="webhooks",
                verbose_name="bot",
            ),
        ),
        migrations.RunPython(move_run_events, drop_operators_webhook),
        migrations.DeleteModel("RunEvent"),
    ]
