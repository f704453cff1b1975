from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0030_key_fingerprint"),
    ]

    operations = [
        migrations.AddField(
            model_name="feed",
            name="was_paused",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="feeditem",
            name="held_for",
            field=models.CharField(
                choices=[
                    (
                        "move",
                        "Nearly all of the feed's items look new, as after a site's move. They are held until you choose which to send.",
                    ),
                    (
                        "pause",
                        "The feed got new items while its schedule was paused. They are held until you choose which to send.",
                    ),
                ],
                db_default="move",
                default="move",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="feeditem",
            name="runs",
            field=models.ManyToManyField(related_name="feed_items", to="broadcasts.run"),
        ),
        migrations.AddField(
            model_name="schedule",
            name="advanced_at",
            field=models.DateTimeField(db_index=True, editable=False, null=True),
        ),
    ]
