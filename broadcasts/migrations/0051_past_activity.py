from django.db import migrations
from django.db.models import Exists, F, OuterRef, Subquery
from django.db.models.functions import Coalesce, Greatest


def fill_activity(apps, schema_editor):
    """Where a click has no stored time, that of the message which drew it stands in."""

    def rows(name):
        return apps.get_model("broadcasts", name).objects

    sent = rows("Delivery").filter(subscriber=OuterRef("subscriber"), run=OuterRef("link__run"))
    clicked = Coalesce(
        "first_at",
        Subquery(sent.exclude(at=None).order_by("at").values("at")[:1]),
        "link__run__started_at",
    )
    answers = rows("Answer").filter(voter=OuterRef("chat_id"), run__bot=OuterRef("bot"))
    times = {
        "clicked_at": rows("Click").filter(subscriber=OuterRef("pk")).annotate(time=clicked),
        "answered_at": answers.exclude(at=None).annotate(time=F("at")),
        "wrote_at": rows("Conversation")
        .filter(subscriber=OuterRef("pk"))
        .annotate(time=F("written_at")),
    }
    people = apps.get_model("subscribers", "Subscriber").objects
    for column, theirs in times.items():
        latest = Subquery(theirs.order_by("-time").values("time")[:1])
        people.filter(Exists(theirs)).update(
            **{column: latest}, active_at=Greatest(Coalesce("active_at", latest), latest)
        )


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0050_connect_links"),
        ("subscribers", "0020_activity"),
    ]

    operations = [migrations.RunPython(fill_activity, migrations.RunPython.noop)]
