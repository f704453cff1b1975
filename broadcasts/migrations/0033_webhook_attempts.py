from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0032_unshared_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="runevent",
            name="held_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="held_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="webhookcall",
            name="earlier_attempts",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="webhookcall",
            name="retried_after",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
    ]
