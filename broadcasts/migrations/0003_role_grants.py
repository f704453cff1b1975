import django.db.models.deletion
from django.db import migrations, models

# What each role was made with, before grants were recorded.
FIRST_RIGHTS = {
    "Viewer": """
        view_bot view_subscriber view_tag view_segment view_signuplink view_campaign
        view_schedule view_run view_delivery view_approval
    """,
    "Editor": """
        add_campaign change_campaign delete_campaign add_tag change_tag add_segment
        change_segment delete_segment add_signuplink change_signuplink delete_signuplink
    """,
    "Sender": """
        send_campaign control_run correct_run recall_run add_schedule change_schedule
        delete_schedule
    """,
    "Manager": """
        add_bot change_bot add_subscriber change_subscriber export_subscriber erase_subscriber
        view_import add_import delete_tag send_urgent send_paid resend_unknown approve_campaign
        view_auditentry
    """,
}


def record_first_grants(apps, schema_editor):
    Group, RoleGrant = apps.get_model("auth", "Group"), apps.get_model("broadcasts", "RoleGrant")
    codenames = []
    for name, further in FIRST_RIGHTS.items():
        codenames += further.split()
        for group in Group.objects.filter(name=name):
            RoleGrant.objects.bulk_create(RoleGrant(group=group, codename=c) for c in codenames)


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("broadcasts", "0002_large_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="RoleGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("codename", models.CharField(max_length=100)),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("group", "codename"), name="granted_once")
                ],
            },
        ),
        migrations.RunPython(record_first_grants, migrations.RunPython.noop),
    ]
