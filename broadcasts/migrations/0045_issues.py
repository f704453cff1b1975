import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0044_defaults_and_templates"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="needs_new_text",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="You write an issue for each time. A time without one is skipped.",
                verbose_name="needs a new text each time",
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="reminded_of",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="occurrence",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("started", "Started"),
                    ("missed", "Missed: Telecast was not running in time"),
                    ("overlapped", "Skipped: the previous run had not ended"),
                    ("skipped", "Skipped by staff"),
                    ("moved", "Moved by staff"),
                    ("refused", "Skipped: it could not start"),
                    ("paused", "Missed: the schedule was paused"),
                    ("reading", "Its feed is being read"),
                    ("empty", "Its feed had nothing to send"),
                    ("unread", "Skipped: its feed could not be read"),
                    ("unwritten", "Skipped: no issue was ready"),
                ],
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="Issue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                (
                    "campaign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="issue",
                        to="broadcasts.campaign",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="issues",
                        to="broadcasts.schedule",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("schedule", "due_at"), name="one_per_slot")
                ],
            },
        ),
    ]
