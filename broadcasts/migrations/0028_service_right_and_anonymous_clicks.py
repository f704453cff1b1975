from django.db import migrations, models


def let_service_keys_read(apps, schema_editor):
    """A key that sends service messages goes on learning why one failed."""
    Permission = apps.get_model("auth", "Permission")
    keys = apps.get_model("broadcasts", "ApiKey").objects
    for key in keys.filter(permissions__codename="send_service"):
        messages, _is_new = apps.get_model("contenttypes", "ContentType").objects.get_or_create(
            app_label="broadcasts", model="directmessage"
        )
        right, _is_new = Permission.objects.get_or_create(
            content_type=messages,
            codename="view_service",
            defaults={"name": "Can read the data and text of service messages"},
        )
        key.permissions.add(right)


class Migration(migrations.Migration):
    dependencies = [
        ("broadcasts", "0027_shared_bots"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="directmessage",
            options={
                "default_permissions": (),
                "permissions": [("view_service", "Can read the data and text of service messages")],
                "verbose_name": "direct message",
                "verbose_name_plural": "direct messages",
            },
        ),
        migrations.AddField(
            model_name="click",
            name="stand_in",
            field=models.BigIntegerField(null=True),
        ),
        migrations.RunPython(let_service_keys_read, migrations.RunPython.noop),
    ]
