from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0062_stretches_and_bounces")]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("kind", "send"), ("mode", "")),
                fields=["bot", "id"],
                name="broadcasts_in_order",
            ),
        ),
    ]
