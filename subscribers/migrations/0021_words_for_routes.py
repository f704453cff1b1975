from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('subscribers', '0020_activity'),
    ]

    operations = [
        migrations.AlterField(
            model_name='consentevent',
            name='route',
            field=models.CharField(choices=[('admin', 'Admin'), ('command', 'Command line'), ('bot', 'In Telegram'), ('link', 'Unsubscribe link'), ('import', 'Import'), ('delivery', "Telegram's answer to a message"), ('schedule', 'Schedule'), ('automation', 'Automation'), ('api', 'HTTP API'), ('hook', 'Incoming webhook')], max_length=16),
        ),
        migrations.AlterField(
            model_name='subscriber',
            name='joined_by',
            field=models.CharField(blank=True, choices=[('admin', 'Admin'), ('command', 'Command line'), ('bot', 'In Telegram'), ('link', 'Unsubscribe link'), ('import', 'Import'), ('delivery', "Telegram's answer to a message"), ('schedule', 'Schedule'), ('automation', 'Automation'), ('api', 'HTTP API'), ('hook', 'Incoming webhook')], default='admin', max_length=16),
        ),
    ]
