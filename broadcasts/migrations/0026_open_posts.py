from django.db import migrations, models

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("broadcasts", "0025_posts_tests_and_goals")]

    operations = [
        ledger_changes.AddIndex(
            model_name='delivery',
            index=models.Index(condition=models.Q(('part__gt', 0), ('state', 'pending')), fields=['run', 'state', 'due_at', 'id'], name='open_posts'),
        ),
    ]
