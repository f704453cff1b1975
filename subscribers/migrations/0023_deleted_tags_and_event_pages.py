from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("subscribers", "0022_channels")]

    operations = [
        migrations.AddField(
            model_name="tag",
            name="deleted",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="bulkchange",
            name="action",
            field=models.CharField(
                choices=[
                    ("tag", "Add a tag"),
                    ("untag", "Remove a tag"),
                    ("unsubscribe", "Unsubscribe"),
                    ("undo_import", "Undo an import's opt-outs"),
                    ("delete_tag", "Delete a tag"),
                ],
                max_length=12,
                verbose_name="action",
            ),
        ),
        migrations.AddIndex(
            model_name="event", index=models.Index(fields=["bot", "id"], name="events_in_order")
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["bot", "name", "id"], name="events_by_name"),
        ),
    ]
