import django.db.models.deletion
from django.db import migrations, models


def count_recipients(apps, schema_editor):
    for run in apps.get_model("broadcasts", "Run").objects.only("ended_at", "totals").iterator():
        ended = sum(count for _state, _reason, count in run.totals)
        run.recipients = ended if run.ended_at else run.deliveries.count()
        run.save(update_fields=["recipients"])


def reserve_index_for_paging(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP INDEX deliveries_in_order")
        schema_editor.execute(
            "CREATE INDEX deliveries_in_order ON broadcasts_delivery (run_id, id) WHERE id > 0"
        )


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
        migrations.RunPython(reserve_index_for_paging, migrations.RunPython.noop),
        migrations.RunPython(count_recipients, migrations.RunPython.noop),
    ]
