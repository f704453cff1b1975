import django.db.models.deletion
from django.db import migrations, models

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0012_key_limits"),
        ("subscribers", "0007_events"),
    ]

    operations = [
        migrations.CreateModel(
            name="DirectMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_digest", models.CharField(max_length=64)),
                ("request_hash", models.CharField(max_length=64)),
                ("key", models.CharField(blank=True, max_length=255, verbose_name="key")),
                ("chat_id", models.BigIntegerField(null=True)),
                ("data", models.JSONField(null=True)),
                ("asked_by", models.CharField(blank=True, max_length=150)),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("last_state", models.CharField(db_default="", max_length=8)),
                ("last_reason", models.CharField(db_default="", max_length=16)),
            ],
            options={
                "verbose_name": "direct message",
                "verbose_name_plural": "direct messages",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ServiceTally",
            fields=[
                (
                    "bot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="subscribers.bot",
                    ),
                ),
                ("day", models.DateField()),
                ("taken", models.PositiveIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="campaign",
            options={
                "permissions": [
                    ("send_campaign", "Can send campaigns"),
                    ("send_urgent", "Can send urgent campaigns"),
                    ("send_paid", "Can send paid campaigns"),
                    ("send_direct", "Can send direct messages"),
                    ("send_service", "Can send service messages"),
                    ("approve_campaign", "Can approve campaigns"),
                    ("bypass_approval", "Can send without approval in an emergency"),
                    ("switch_off_approval", "Can switch a bot's approval off"),
                ],
                "verbose_name": "campaign",
                "verbose_name_plural": "campaigns",
            },
        ),
        migrations.AddField(
            model_name="campaign",
            name="direct_paused",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="campaign",
            name="service",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="A receipt or a code, which a program sends to one person at a time. It "
                "also reaches people who have unsubscribed, so it must never advertise.",
                verbose_name="service message",
            ),
        ),
        ledger_changes.AddColumn(
            model_name="delivery",
            name="text",
            field=models.TextField(db_default=""),
        ),
        ledger_changes.AddColumn(
            model_name="delivery",
            name="told",
            field=models.CharField(db_default="", max_length=8),
        ),
        migrations.AddField(
            model_name="pace",
            name="next_service_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="mode",
            field=models.CharField(
                blank=True,
                choices=[("ordinary", "Ordinary"), ("service", "Service"), ("prompt", "Prompt")],
                db_default="",
                default="",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="takes_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="sender",
            name="is_called",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="reason",
            field=models.CharField(
                choices=[
                    ("blocked", "They blocked the bot"),
                    ("kicked", "The bot was removed from the chat"),
                    ("deactivated", "The account or chat was deleted"),
                    ("chat_not_found", "This bot does not know the chat"),
                    ("never_started", "They never started the bot"),
                    ("no_rights", "The bot may not post there"),
                    ("refused", "Telegram refused it"),
                    ("throttled", "Telegram kept asking to wait before writing to this chat"),
                    ("bad_values", "Their details make the message invalid"),
                    ("message_gone", "The message is no longer in the chat"),
                    ("message_fixed", "Telegram no longer lets the message be changed"),
                    ("unsubscribed", "They unsubscribed before their turn"),
                    ("left_topic", "They left the topic before their turn"),
                    ("unreachable", "They became unreachable before their turn"),
                    ("cancelled", "The run was cancelled"),
                    ("expired", "The campaign expired first"),
                    ("capped", "They had reached the frequency cap"),
                    ("merged", "The group is in the run under its new id"),
                    ("erased", "The subscriber was erased"),
                    ("not_in_audience", "They are not in the campaign's audience"),
                    (
                        "service_limit",
                        "The bot had reached its daily limit of service messages to "
                        "unsubscribed people",
                    ),
                    ("too_old", "The message is over 48 hours old"),
                    ("no_answer", "Telegram gave no clear answer"),
                    ("worker_lost", "The worker stopped while sending it"),
                    ("restored", "It was open in a restored backup"),
                    ("quiet_hours", "Waiting for quiet hours to end"),
                    ("local_time", "Waiting for their local time"),
                ],
                db_default="",
                max_length=16,
                verbose_name="reason",
            ),
        ),
        migrations.AddField(
            model_name="directmessage",
            name="bot",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="subscribers.bot",
            ),
        ),
        migrations.AddField(
            model_name="directmessage",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="broadcasts.run",
            ),
        ),
        ledger_changes.AddColumn(
            model_name="delivery",
            name="direct",
            field=models.ForeignKey(
                db_constraint=False,
                db_default=0,
                db_index=False,
                default=0,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="deliveries",
                to="broadcasts.directmessage",
            ),
        ),
        migrations.AddIndex(
            model_name="directmessage",
            index=models.Index(
                condition=models.Q(("chat_id__isnull", False)),
                fields=["chat_id"],
                name="messages_by_chat",
            ),
        ),
        migrations.AddConstraint(
            model_name="directmessage",
            constraint=models.UniqueConstraint(fields=("bot", "key_digest"), name="messaged_once"),
        ),
    ]
