from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0036_known_writers_and_first_password"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="passed_approval",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
