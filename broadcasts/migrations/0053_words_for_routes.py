from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('broadcasts', '0052_words_for_staff'),
    ]

    operations = [
        migrations.AlterModelOptions(
            name='directmessage',
            options={'default_permissions': (), 'permissions': [('view_service', 'Can read the data and text of service messages')], 'verbose_name': 'message sent by a program', 'verbose_name_plural': 'messages sent by a program'},
        ),
        migrations.AlterField(
            model_name='auditentry',
            name='route',
            field=models.CharField(choices=[('admin', 'Admin'), ('command', 'Command line'), ('bot', 'In Telegram'), ('link', 'Unsubscribe link'), ('import', 'Import'), ('delivery', "Telegram's answer to a message"), ('schedule', 'Schedule'), ('automation', 'Automation'), ('api', 'HTTP API'), ('hook', 'Incoming webhook')], max_length=16, verbose_name='route'),
        ),
        migrations.AlterField(
            model_name='consentbatch',
            name='route',
            field=models.CharField(choices=[('admin', 'Admin'), ('command', 'Command line'), ('bot', 'In Telegram'), ('link', 'Unsubscribe link'), ('import', 'Import'), ('delivery', "Telegram's answer to a message"), ('schedule', 'Schedule'), ('automation', 'Automation'), ('api', 'HTTP API'), ('hook', 'Incoming webhook')], max_length=16),
        ),
        migrations.AlterField(
            model_name='run',
            name='route',
            field=models.CharField(choices=[('admin', 'Admin'), ('command', 'Command line'), ('bot', 'In Telegram'), ('link', 'Unsubscribe link'), ('import', 'Import'), ('delivery', "Telegram's answer to a message"), ('schedule', 'Schedule'), ('automation', 'Automation'), ('api', 'HTTP API'), ('hook', 'Incoming webhook')], max_length=16),
        ),
    ]
