from django.db import migrations, models


class Migration(migrations.Migration):
    """Two fields are renamed and keep their columns, so no table is touched."""

    dependencies = [("broadcasts", "0040_first_parts")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("delivery", "untold_outcomes"),
                migrations.RenameField("delivery", "told", "reported_state"),
                migrations.AlterField(
                    "delivery",
                    "reported_state",
                    models.CharField(db_column="told", db_default="", max_length=8),
                ),
                migrations.AddIndex(
                    "delivery",
                    models.Index(
                        condition=models.Q(reported_state__gt="")
                        & ~models.Q(reported_state=models.F("state")),
                        fields=["id"],
                        name="untold_outcomes",
                    ),
                ),
                migrations.RenameField("conversation", "answered_at", "replied_at"),
                migrations.AlterField(
                    "conversation",
                    "replied_at",
                    models.DateTimeField(db_column="answered_at", null=True),
                ),
            ]
        )
    ]
