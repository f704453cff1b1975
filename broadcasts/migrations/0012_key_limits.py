import django.core.validators
from django.db import migrations, models
from django.db.models import Q

# What a scope stood for, and the reading that it now covers too.
GROWN = {
    "view_campaign view_run view_delivery": "view_schedule",
    "view_subscriber add_subscriber change_subscriber": "view_tag view_signuplink",
}


def grow_scopes(apps, schema_editor):
    """As when a key is made, it gets nothing that its maker may not do."""
    rights = apps.get_model("auth", "Permission").objects.filter(
        content_type__app_label__in=("subscribers", "broadcasts")
    )
    for key in apps.get_model("broadcasts", "ApiKey").objects.filter(revoked_at=None):
        held, maker = set(key.permissions.values_list("codename", flat=True)), key.created_by
        grantable = rights
        if maker and not maker.is_superuser:
            grantable = rights.filter(Q(user=maker) | Q(group__user=maker))
        for old, new in GROWN.items():
            if held.issuperset(old.split()):
                key.permissions.add(*grantable.filter(codename__in=new.split()))


class Migration(migrations.Migration):

    dependencies = [
        ('broadcasts', '0011_webhooks'),
    ]

    operations = [
        migrations.AddField(
            model_name='apikey',
            name='requests_per_minute',
            field=models.PositiveIntegerField(db_default=600, default=600, help_text='Beyond this, the program is told to wait for the next minute.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='requests per minute'),
        ),
        migrations.RunPython(grow_scopes, migrations.RunPython.noop),
    ]
