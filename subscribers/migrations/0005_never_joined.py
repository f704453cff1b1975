from django.db import migrations
from django.db.models import Exists, OuterRef


def mark_those_who_never_joined(apps, schema_editor):
    """Whoever only wrote to the bot was stored as having joined through it."""
    joinings = apps.get_model("subscribers", "ConsentEvent").objects.filter(
        subscriber=OuterRef("pk"), kind="subscribed"
    )
    met = apps.get_model("subscribers", "Subscriber").objects.filter(
        joined_by="bot", subscribed=False
    )
    met.filter(~Exists(joinings)).update(joined_by="")


class Migration(migrations.Migration):
    dependencies = [("subscribers", "0004_undoable_imports_and_menus")]

    operations = [migrations.RunPython(mark_those_who_never_joined, migrations.RunPython.noop)]
