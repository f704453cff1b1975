from django.db import migrations, models

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    """A run that is half planned begins with the first pass, and the ledger's key does the rest."""

    dependencies = [("broadcasts", "0054_recipient_lists")]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="first_tags",
            field=models.ManyToManyField(
                blank=True, related_name="+", to="subscribers.tag", verbose_name="tags that go first"
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="first_segments",
            field=models.ManyToManyField(
                blank=True,
                related_name="+",
                to="subscribers.segment",
                verbose_name="segments that go first",
            ),
        ),
        ledger_changes.AddColumn(
            model_name="run",
            name="plan_pass",
            field=models.SmallIntegerField(db_default=1, default=1),
        ),
        ledger_changes.AddColumn(
            model_name="run",
            name="plan_start",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="delivery", name="rank", field=models.SmallIntegerField(null=True)
        ),
    ]
