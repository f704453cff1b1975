from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("broadcasts", "0064_staff_language")]

    operations = [migrations.RenameModel(old_name="Loss", new_name="Bounce")]
