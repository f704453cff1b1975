"""Moves each campaign's first message into a part, which from here on owns its rows alone."""

from django.db import migrations, models
from django.db.models import F, OuterRef, Subquery

ROWS = {"translation": "translations", "attachment": "attachments", "button": "buttons"}


def make_first_parts(apps, schema_editor):
    Part = apps.get_model("broadcasts", "Part")
    Part.objects.filter(arm=0).update(position=F("position") + 1)
    schema_editor.execute(
        "INSERT INTO broadcasts_part (campaign_id, arm, position, text, multiple_answers, copy_of)"
        " SELECT id, 0, 0, text, multiple_answers, copy_of FROM broadcasts_campaign"
    )
    first = Part.objects.filter(campaign=OuterRef("campaign"), arm=0, position=0).values("pk")
    for name in ROWS:
        apps.get_model("broadcasts", name).objects.filter(part=None).update(part=Subquery(first))
    # PostgreSQL alters no table whose foreign keys still wait to be checked.
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0039_shared_leases_and_outbox")]

    operations = [
        migrations.AddField("part", "copy_of", models.JSONField(editable=False, null=True)),
        migrations.AlterField("part", "text", models.TextField("message", blank=True)),
        migrations.AlterField(
            "part",
            "multiple_answers",
            models.BooleanField("people may choose several options", default=False),
        ),
        migrations.RunPython(make_first_parts),
        *(migrations.RemoveField(name, "campaign") for name in ROWS),
        *(
            migrations.AlterField(
                name, "part", models.ForeignKey("broadcasts.part", models.CASCADE, related_name=rows)
            )
            for name, rows in ROWS.items()
        ),
        migrations.RemoveField("campaign", "text"),
        migrations.RemoveField("campaign", "multiple_answers"),
        migrations.RemoveField("campaign", "copy_of"),
    ]
