import django.db.models.deletion
from django.db import migrations, models

import subscribers.models.stamps


class Migration(migrations.Migration):
    dependencies = [
        ("subscribers", "0013_counted_in_bulk_changes"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasureNotice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chat_id", models.BigIntegerField()),
                ("at", models.DateTimeField(db_default=subscribers.models.stamps.Stamp())),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="subscribers.bot",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
