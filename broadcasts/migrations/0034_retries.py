from django.db import migrations, models

from broadcasts.models.ledger_changes import AddColumn


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0033_webhook_attempts"),
    ]

    operations = [
        AddColumn(
            model_name="delivery",
            name="earlier_reason",
            field=models.CharField(db_default="", max_length=16),
        ),
        AddColumn(
            model_name="run",
            name="repeats",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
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
                    ("bad_values", "Their details, or the data, make the message invalid"),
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
                    ("banned", "They are banned"),
                    ("waiting_to_join", "They are waiting to be accepted"),
                    ("not_in_audience", "They are not in the campaign's audience"),
                    (
                        "service_limit",
                        "The bot had reached its daily limit of service messages to unsubscribed people",
                    ),
                    ("too_late", "Their day was over before it could be sent"),
                    ("left_series", "They left the automation before their turn"),
                    ("step_removed", "The step was removed before their turn"),
                    ("overtaken", "A later step had come first"),
                    ("too_old", "The message is over 48 hours old"),
                    ("no_answer", "Telegram gave no clear answer"),
                    ("worker_lost", "The worker stopped while sending it"),
                    ("restored", "It was open in a restored backup"),
                    ("quiet_hours", "Waiting for quiet hours to end"),
                    ("local_time", "Waiting for their local time"),
                    ("winner", "Waiting for the winner of the test"),
                    ("repeat", "Waiting for another try"),
                ],
                db_default="",
                max_length=16,
                verbose_name="reason",
            ),
        ),
    ]
