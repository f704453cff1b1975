from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0009_left_topic"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="follows_draft",
            field=models.BooleanField(db_default=True, default=True),
        ),
    ]
