from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0047_control_groups"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="timed_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
