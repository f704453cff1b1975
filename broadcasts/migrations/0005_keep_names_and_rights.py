from django.db import migrations
from django.db.models import OuterRef, Subquery


def keep_names(apps, schema_editor):
    Approval, User = apps.get_model("broadcasts", "Approval"), apps.get_model("auth", "User")
    for role in ("requested_by", "decided_by"):
        name = Subquery(User.objects.filter(pk=OuterRef(role)).values("username"))
        Approval.objects.exclude(**{role: None}).update(**{f"{role}_name": name})


def keep_right_to_switch_off(apps, schema_editor):
    """Whoever could change a bot could switch its approval off. A new install has nobody yet."""
    Permission = apps.get_model("auth", "Permission")
    old = Permission.objects.filter(content_type__app_label="subscribers", codename="change_bot")
    if not (change_bot := old.first()):
        return
    campaigns, _is_new = apps.get_model("contenttypes", "ContentType").objects.get_or_create(
        app_label="broadcasts", model="campaign"
    )
    right, _is_new = Permission.objects.get_or_create(
        content_type=campaigns,
        codename="switch_off_approval",
        defaults={"name": "Can switch a bot's approval off"},
    )
    right.group_set.add(*change_bot.group_set.all())
    right.user_set.add(*change_bot.user_set.all())


class Migration(migrations.Migration):
    # Apart from the change of tables, which PostgreSQL refuses while row checks are pending.
    dependencies = [
        ("broadcasts", "0004_approvals_and_form_keys"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.RunPython(keep_names, migrations.RunPython.noop),
        migrations.RunPython(keep_right_to_switch_off, migrations.RunPython.noop),
    ]
