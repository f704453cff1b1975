import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0016_buttons_and_example_data"),
        ("subscribers", "0009_automations"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="poller",
            name="caught_up_at",
            field=models.DateTimeField(null=True),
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
                    ("schedule", "Changed a schedule"),
                    ("automate", "Changed an automation"),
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
            model_name="auditentry",
            name="route",
            field=models.CharField(
                choices=[
                    ("admin", "Admin"),
                    ("command", "Command line"),
                    ("bot", "In Telegram"),
                    ("link", "Unsubscribe link"),
                    ("import", "Import"),
                    ("delivery", "Telegram's answer to a message"),
                    ("schedule", "Schedule"),
                    ("automation", "Automation"),
                    ("api", "HTTP API"),
                ],
                max_length=16,
                verbose_name="route",
            ),
        ),
        migrations.AlterField(
            model_name="consentbatch",
            name="route",
            field=models.CharField(
                choices=[
                    ("admin", "Admin"),
                    ("command", "Command line"),
                    ("bot", "In Telegram"),
                    ("link", "Unsubscribe link"),
                    ("import", "Import"),
                    ("delivery", "Telegram's answer to a message"),
                    ("schedule", "Schedule"),
                    ("automation", "Automation"),
                    ("api", "HTTP API"),
                ],
                max_length=16,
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
                    ("not_in_audience", "They are not in the campaign's audience"),
                    (
                        "service_limit",
                        "The bot had reached its daily limit of service messages to unsubscribed people",
                    ),
                    ("too_late", "Their day was over before it could be sent"),
                    ("left_series", "They left the automation before their turn"),
                    ("step_removed", "The step was removed before their turn"),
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
        migrations.AlterField(
            model_name="run",
            name="route",
            field=models.CharField(
                choices=[
                    ("admin", "Admin"),
                    ("command", "Command line"),
                    ("bot", "In Telegram"),
                    ("link", "Unsubscribe link"),
                    ("import", "Import"),
                    ("delivery", "Telegram's answer to a message"),
                    ("schedule", "Schedule"),
                    ("automation", "Automation"),
                    ("api", "HTTP API"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Automation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lease_token", models.UUIDField(editable=False, null=True)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("lapses", models.PositiveSmallIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.CharField(
                        help_text="Only staff see it.", max_length=150, verbose_name="name"
                    ),
                ),
                ("active", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("joined", "Someone joins or opens a link"),
                            ("tag", "Someone gains a tag"),
                            ("keyword", "Someone writes a keyword or command"),
                            ("date", "A date of theirs comes"),
                            ("event", "Your program reports an event"),
                        ],
                        default="joined",
                        max_length=8,
                        verbose_name="it starts when",
                    ),
                ),
                ("keywords", models.JSONField(blank=True, default=list, verbose_name="keywords")),
                ("event", models.CharField(blank=True, max_length=64, verbose_name="event")),
                ("attribute", models.CharField(blank=True, max_length=100, verbose_name="date")),
                (
                    "days",
                    models.SmallIntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(-3650),
                            django.core.validators.MaxValueValidator(3650),
                        ],
                    ),
                ),
                ("yearly", models.BooleanField(default=False, verbose_name="every year")),
                (
                    "hour",
                    models.PositiveSmallIntegerField(
                        default=10,
                        validators=[django.core.validators.MaxValueValidator(23)],
                        verbose_name="at this hour of their day",
                    ),
                ),
                (
                    "repeats",
                    models.BooleanField(
                        default=False,
                        help_text="Never twice at the same time.",
                        verbose_name="a person can go through it again",
                    ),
                ),
                (
                    "ending_event",
                    models.CharField(
                        blank=True, max_length=64, verbose_name="it ends on the event"
                    ),
                ),
                (
                    "matched_field",
                    models.CharField(
                        blank=True,
                        help_text="A name in their data, such as basket_id.",
                        max_length=100,
                        verbose_name="but only if both events agree in",
                    ),
                ),
                ("dates_found_until", models.DateTimeField(editable=False, null=True)),
                ("dates_due_at", models.DateTimeField(editable=False, null=True)),
                ("enrolling", models.JSONField(editable=False, null=True)),
                ("enrolling_cursor", models.BigIntegerField(default=0, editable=False)),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="automations",
                        to="subscribers.bot",
                        verbose_name="bot",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "ending_tag",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="subscribers.tag",
                        verbose_name="it ends for whoever has the tag",
                    ),
                ),
                (
                    "link",
                    models.ForeignKey(
                        blank=True,
                        help_text="A link also starts it for those who had joined before.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="subscribers.signuplink",
                        verbose_name="sign-up link",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="subscribers.tag",
                        verbose_name="tag",
                    ),
                ),
            ],
            options={
                "verbose_name": "automation",
                "verbose_name_plural": "automations",
            },
        ),
        migrations.AddField(
            model_name="campaign",
            name="automation",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="own_campaigns",
                to="broadcasts.automation",
            ),
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField(default=0)),
                ("removed", models.BooleanField(default=False)),
                ("is_draft", models.BooleanField(default=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("send", "Send a message"),
                            ("wait", "Wait"),
                            ("add_tag", "Add a tag"),
                            ("remove_tag", "Remove a tag"),
                        ],
                        max_length=10,
                    ),
                ),
                ("seconds", models.PositiveIntegerField(default=0)),
                (
                    "until_hour",
                    models.PositiveSmallIntegerField(
                        null=True, validators=[django.core.validators.MaxValueValidator(23)]
                    ),
                ),
                ("weekdays", models.JSONField(default=list)),
                ("is_held", models.BooleanField(default=False)),
                ("review_cursor", models.BigIntegerField(null=True)),
                (
                    "automation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="broadcasts.automation",
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="steps",
                        to="broadcasts.campaign",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="subscribers.tag",
                    ),
                ),
            ],
            options={
                "verbose_name": "step",
                "ordering": ["position", "id"],
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="run",
            name="step",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="broadcasts.step",
            ),
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("occasion", models.CharField(max_length=32)),
                ("data", models.JSONField(null=True)),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("ahead", models.JSONField(default=list)),
                ("newest_step", models.BigIntegerField()),
                ("since", models.DateTimeField()),
                ("due_at", models.DateTimeField(null=True)),
                ("awaited", models.BigIntegerField(null=True)),
                ("is_prompt", models.BooleanField(default=False)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("finished", "Reached the end"),
                            ("unsubscribed", "They unsubscribed"),
                            ("unreachable", "They blocked the bot, or could not be reached"),
                            ("topic", "They left the topic that started it"),
                            ("tag", "They got the tag that ends it"),
                            ("event", "The event that ends it happened"),
                            ("date", "Their date was changed or cleared"),
                            ("staff", "Staff took them out"),
                            ("deleted", "The automation was deleted"),
                        ],
                        max_length=12,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True, verbose_name="ended")),
                (
                    "automation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="broadcasts.automation",
                        verbose_name="automation",
                    ),
                ),
                (
                    "subscriber",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="subscribers.subscriber",
                        verbose_name="subscriber",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="broadcasts.step",
                    ),
                ),
            ],
            options={
                "verbose_name": "enrolment",
                "verbose_name_plural": "people in automations",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["step", "ending", "id"], name="enrolments_by_step"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["step", "is_prompt", "due_at"],
                        name="enrolments_by_time",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("subscriber", "automation", "occasion"), name="enrolled_once"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("ending", "")),
                        fields=("subscriber", "automation"),
                        name="one_at_a_time",
                    ),
                ],
            },
        ),
    ]
