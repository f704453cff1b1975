from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0043_moved_times"),
        ("subscribers", "0015_returns_by_link"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="kept_as",
            field=models.CharField(
                choices=[("template", "Template"), ("defaults", "Defaults")],
                db_default="",
                default="",
                editable=False,
                max_length=8,
            ),
        ),
        migrations.AddConstraint(
            model_name="campaign",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kept_as", "defaults")),
                fields=("bot",),
                name="one_set_of_defaults",
            ),
        ),
        migrations.AddConstraint(
            model_name="campaign",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kept_as", "template")),
                fields=("bot", "name"),
                name="template_once",
            ),
        ),
    ]
