from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0041_field_names")]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="planned_at",
            field=models.DateTimeField(editable=False, null=True, verbose_name="planned for"),
        ),
    ]
