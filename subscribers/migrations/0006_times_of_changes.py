import subscribers.models.stamps
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('subscribers', '0005_never_joined'),
    ]

    operations = [
        migrations.AddField(
            model_name='subscriber',
            name='changed_at',
            field=models.DateTimeField(db_default=subscribers.models.stamps.Stamp(), editable=False),
        ),
        migrations.AddField(
            model_name='tag',
            name='renamed_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
