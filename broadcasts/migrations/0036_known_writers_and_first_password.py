from datetime import timedelta

from django.conf import settings
from django.db import migrations

AT_ONCE = timedelta(seconds=5)


def store_writers(apps, schema_editor):
    """Whoever made a campaign wrote its text, if nobody else is known to have."""
    Author = apps.get_model("broadcasts", "Author")
    Approval = apps.get_model("broadcasts", "Approval")
    made = apps.get_model("broadcasts", "Campaign")._base_manager.exclude(created_by=None)
    Author.objects.bulk_create(
        Author(campaign_id=campaign.pk, user_id=campaign.created_by_id, part="text")
        for campaign in made.exclude(text="").exclude(authors__part="text")
    )
    for approval in Approval.objects.filter(state="waiting"):
        authors = Author.objects.filter(campaign=approval.version.campaign_id)
        if approval.run_id:
            authors = authors.filter(part__regex="^(text|buttons|files|poll)")
            earlier = Approval.objects.filter(
                run=approval.run_id,
                pk__lt=approval.pk,
                follows_draft=False,
                requested_at__gt=approval.run.version.created_at,
            )
            approval.writers.add(*filter(None, earlier.values_list("requested_by", flat=True)))
        approval.writers.add(*authors.values_list("user", flat=True))


def mark_the_first_password(apps, schema_editor):
    """The first start recorded setting it as it made the account, and so did any later change."""
    changes = apps.get_model("broadcasts", "AuditEntry").objects.filter(action="password")
    for user in apps.get_model(settings.AUTH_USER_MODEL).objects.filter(is_superuser=True):
        own = list(changes.filter(subject__contains=f" {user.pk}: "))
        if len(own) == 1 and own[0].route == "command" and own[0].at - user.date_joined < AT_ONCE:
            apps.get_model("broadcasts", "PrintedPassword").objects.create(user=user)


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0035_writers_and_printed_passwords"),
    ]

    operations = [
        migrations.RunPython(store_writers, migrations.RunPython.noop),
        migrations.RunPython(mark_the_first_password, migrations.RunPython.noop),
    ]
