import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('broadcasts', '0003_role_grants'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='FormKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64, unique=True)),
                ('request_hash', models.CharField(max_length=64)),
                ('started_at', models.DateTimeField(db_index=True)),
                ('is_running', models.BooleanField(default=True)),
                ('led_to', models.TextField(blank=True)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AlterModelOptions(
            name='campaign',
            options={'permissions': [('send_campaign', 'Can send campaigns'), ('send_urgent', 'Can send urgent campaigns'), ('send_paid', 'Can send paid campaigns'), ('approve_campaign', 'Can approve campaigns'), ('bypass_approval', 'Can send without approval in an emergency'), ('switch_off_approval', "Can switch a bot's approval off")], 'verbose_name': 'campaign', 'verbose_name_plural': 'campaigns'},
        ),
        migrations.AddField(
            model_name='approval',
            name='decided_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='approval',
            name='decided_by_name',
            field=models.TextField(blank=True, verbose_name='decided by'),
        ),
        migrations.AddField(
            model_name='approval',
            name='requested_by_name',
            field=models.TextField(blank=True, verbose_name='requested by'),
        ),
        migrations.AddField(
            model_name='approval',
            name='run',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='approvals', to='broadcasts.run'),
        ),
        migrations.AlterField(
            model_name='approval',
            name='state',
            field=models.CharField(choices=[('waiting', 'Waiting'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('void', 'Void'), ('bypassed', 'Sent without approval')], default='waiting', max_length=8, verbose_name='state'),
        ),
        migrations.AlterField(
            model_name='auditentry',
            name='action',
            field=models.CharField(choices=[('send', 'Sent'), ('pause', 'Paused'), ('resume', 'Resumed'), ('cancel', 'Cancelled'), ('retry', 'Retried failed deliveries'), ('resend', 'Resent unknown deliveries'), ('correct', 'Corrected'), ('recall', 'Recalled'), ('publish', 'Published'), ('request', 'Requested approval'), ('approve', 'Approved'), ('reject', 'Rejected'), ('bypass', 'Bypassed approval'), ('void', 'Voided an approval'), ('add', 'Created'), ('edit', 'Edited'), ('delete', 'Deleted'), ('import', 'Imported'), ('export', 'Exported'), ('bulk_change', 'Changed subscribers'), ('erase', 'Erased a subscriber'), ('schedule', 'Changed a schedule'), ('token', 'Set a token'), ('bot', 'Changed a bot'), ('role', 'Changed roles or access'), ('password', 'Changed a password'), ('restore', 'Restored a backup')], max_length=16, verbose_name='action'),
        ),
        migrations.CreateModel(
            name='Author',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('part', models.CharField(max_length=40)),
                ('is_approved', models.BooleanField(default=False)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='authors', to='broadcasts.campaign')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'default_permissions': (),
                'constraints': [models.UniqueConstraint(fields=('campaign', 'user', 'part'), name='author_once')],
            },
        ),
    ]
