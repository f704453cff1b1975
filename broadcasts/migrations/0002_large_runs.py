import django.db.models.deletion
from django.db import migrations, models

import broadcasts.models.indexes


def count_recipients(apps, schema_editor):
    for run in apps.get_model("broadcasts", "Run").objects.only("ended_at", "totals").iterator():
        ended = sum(count for _state, _reason, count in run.totals)
        run.recipients = ended if run.ended_at else run.deliveries.count()
        run.save(update_fields=["recipients"])


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="recipients",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="broadcasts.run",
            ),
        ),
        migrations.RemoveIndex(model_name="delivery", name="deliveries_in_order"),
        migrations.AddIndex(
            model_name="delivery",
            index=broadcasts.models.indexes.PagingIndex(
                fields=["run", "id"], name="deliveries_in_order"
            ),
        ),
        migrations.RunPython(count_recipients, migrations.RunPython.noop),
    ]
