from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("subscribers", "0019_connect_links")]

    operations = [
        migrations.AddField(
            model_name="subscriber",
            name="clicked_at",
            field=models.DateTimeField(editable=False, null=True, verbose_name="last clicked"),
        ),
        migrations.AddField(
            model_name="subscriber",
            name="answered_at",
            field=models.DateTimeField(editable=False, null=True, verbose_name="last answered"),
        ),
        migrations.AddField(
            model_name="subscriber",
            name="wrote_at",
            field=models.DateTimeField(editable=False, null=True, verbose_name="last wrote"),
        ),
        migrations.AddField(
            model_name="subscriber",
            name="active_at",
            field=models.DateTimeField(editable=False, null=True, verbose_name="last active"),
        ),
        migrations.AddIndex(
            model_name="subscriber",
            index=models.Index(
                condition=models.Q(("active_at__isnull", False)),
                fields=["bot", "active_at"],
                name="listeners",
            ),
        ),
    ]
