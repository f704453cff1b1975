from django.db import migrations, models


def give_items_the_field(apps, schema_editor):
    """Without its validators a feed is read again, which fills the pictures in."""
    for item in apps.get_model("broadcasts", "FeedItem").objects.filter(data__isnull=False):
        item.data = {"image": ""} | item.data
        item.save(update_fields=["data"])
    for feed in apps.get_model("broadcasts", "Feed").objects.all():
        feed.newest, feed.validators = [{"image": ""} | item for item in feed.newest], {}
        feed.save(update_fields=["newest", "validators"])


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0037_passed_approval"),
    ]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="item_picture",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Above the text, unless the message has files of its own.",
                verbose_name="show the feed item's picture",
            ),
        ),
        migrations.RunPython(give_items_the_field, migrations.RunPython.noop),
    ]
