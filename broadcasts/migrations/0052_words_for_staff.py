import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0051_past_activity"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="campaign",
            options={
                "permissions": [
                    ("send_campaign", "Can send campaigns"),
                    ("send_urgent", "Can send urgent campaigns"),
                    ("send_paid", "Can send paid campaigns"),
                    ("send_direct", "Can send messages by a program"),
                    ("send_service", "Can send service messages"),
                    ("approve_campaign", "Can approve campaigns"),
                    ("bypass_approval", "Can send without approval in an emergency"),
                    ("switch_off_approval", "Can switch a bot's approval off"),
                ],
                "verbose_name": "campaign",
                "verbose_name_plural": "campaigns",
            },
        ),
        migrations.AlterModelOptions(
            name="hook",
            options={"default_permissions": ("view", "change"), "verbose_name": "incoming webhook"},
        ),
        migrations.AlterModelOptions(
            name="webhook",
            options={
                "verbose_name": "outgoing webhook",
                "verbose_name_plural": "outgoing webhooks",
            },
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
                    ("publish", "Changes used"),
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
            model_name="campaign",
            name="test_share",
            field=models.PositiveSmallIntegerField(
                db_default=20,
                default=20,
                help_text="For all variants together. With 100, everyone is in the test.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100),
                ],
                verbose_name="share of the audience, in percent",
            ),
        ),
    ]
