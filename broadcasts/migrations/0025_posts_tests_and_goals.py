import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

from broadcasts.models import ledger_changes


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0024_logins"),
        ("subscribers", "0010_inbox"),
    ]

    operations = [
        migrations.CreateModel(
            name="GoalCredit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("value", models.DecimalField(decimal_places=4, max_digits=15, null=True)),
                ("after_click", models.BooleanField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("arm", models.PositiveSmallIntegerField(default=0)),
                ("position", models.PositiveSmallIntegerField(default=0)),
                ("text", models.TextField(blank=True)),
                ("multiple_answers", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["arm", "position", "id"],
                "default_permissions": (),
            },
        ),
        migrations.AlterUniqueTogether(
            name="translation",
            unique_together=set(),
        ),
        migrations.AddField(
            model_name="automation",
            name="goal_days",
            field=models.PositiveSmallIntegerField(
                db_default=7,
                default=7,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(90),
                ],
                verbose_name="within so many days",
            ),
        ),
        migrations.AddField(
            model_name="automation",
            name="goal_event",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="An event that your program reports, such as purchase.",
                max_length=64,
                verbose_name="goal",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="goal_days",
            field=models.PositiveSmallIntegerField(
                db_default=7,
                default=7,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(90),
                ],
                verbose_name="within so many days",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="goal_event",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="An event that your program reports, such as purchase.",
                max_length=64,
                verbose_name="goal",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="test_by",
            field=models.CharField(
                blank=True,
                choices=[
                    ("clicks", "The most clicks"),
                    ("answers", "The most answers"),
                    ("goal", "The most people who reach the goal"),
                ],
                db_default="",
                default="",
                max_length=8,
                verbose_name="the winner has",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="test_hours",
            field=models.FloatField(
                db_default=4,
                default=4,
                help_text="They count from when the test has been sent.",
                validators=[
                    django.core.validators.MinValueValidator(0.001),
                    django.core.validators.MaxValueValidator(720),
                ],
                verbose_name="hours until the winner goes to the rest",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="test_share",
            field=models.PositiveSmallIntegerField(
                db_default=20,
                default=20,
                help_text="For all arms together. With 100, everyone is in the test.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100),
                ],
                verbose_name="share of the audience, in percent",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="utm_campaign",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Fill it in to add UTM parameters to linked text and link buttons.",
                max_length=100,
                verbose_name="name for web analytics",
            ),
        ),
        ledger_changes.AddColumn(
            model_name="delivery",
            name="arm",
            field=models.SmallIntegerField(null=True),
        ),
        ledger_changes.AddColumn(
            model_name="delivery",
            name="part",
            field=models.SmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="arm_totals",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="edits",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="test_ends_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="winner",
            field=models.SmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="won_by",
            field=models.CharField(
                blank=True,
                choices=[("staff", "Staff"), ("result", "Result"), ("default", "Default")],
                db_default="",
                default="",
                max_length=8,
            ),
        ),
        ledger_changes.AddColumn(
            model_name="sentpoll",
            name="part",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="goalcredit",
            name="delivery",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="broadcasts.delivery",
            ),
        ),
        migrations.AddField(
            model_name="goalcredit",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="goals",
                to="broadcasts.run",
            ),
        ),
        migrations.AddField(
            model_name="goalcredit",
            name="subscriber",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="goals",
                to="subscribers.subscriber",
            ),
        ),
        migrations.AddField(
            model_name="part",
            name="campaign",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parts",
                to="broadcasts.campaign",
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="part",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="broadcasts.part",
            ),
        ),
        migrations.AddField(
            model_name="button",
            name="part",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="buttons",
                to="broadcasts.part",
            ),
        ),
        migrations.AddField(
            model_name="translation",
            name="part",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="translations",
                to="broadcasts.part",
            ),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(
                choices=[
                    ("send", "Sent"),
                    ("pause", "Paused"),
                    ("resume", "Resumed"),
                    ("cancel", "Cancelled"),
                    ("retry", "Retried failed deliveries"),
                    ("resend", "Resent unknown deliveries"),
                    ("correct", "Corrected"),
                    ("recall", "Recalled"),
                    ("winner", "Picked the winner of a test"),
                    ("publish", "Published"),
                    ("request", "Requested approval"),
                    ("approve", "Approved"),
                    ("reject", "Rejected"),
                    ("bypass", "Bypassed approval"),
                    ("void", "Voided an approval"),
                    ("add", "Created"),
                    ("edit", "Edited"),
                    ("delete", "Deleted"),
                    ("import", "Imported"),
                    ("export", "Exported"),
                    ("bulk_change", "Changed subscribers"),
                    ("erase", "Erased a subscriber"),
                    ("accept", "Accepted a request to join"),
                    ("decline", "Declined a request to join"),
                    ("ban", "Banned a subscriber"),
                    ("unban", "Lifted a ban"),
                    ("revoke_link", "Revoked a sign-up link"),
                    ("schedule", "Changed a schedule"),
                    ("automate", "Changed an automation"),
                    ("converse", "Worked on a conversation"),
                    ("token", "Set a token"),
                    ("bot", "Changed a bot"),
                    ("role", "Changed roles or access"),
                    ("password", "Changed a password"),
                    ("restore", "Restored a backup"),
                ],
                max_length=16,
                verbose_name="action",
            ),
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
                ],
                db_default="",
                max_length=16,
                verbose_name="reason",
            ),
        ),
    ]
