from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0014_ledger_indexes")]

    operations = [
        migrations.RemoveConstraint(
            model_name="delivery",
            name="delivered_once",
        ),
    ]
