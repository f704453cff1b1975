from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('broadcasts', '0031_unsent_feed_items_and_clock_steps'),
    ]

    operations = [
        migrations.AlterField(
            model_name='incoming',
            name='file_state',
            field=models.CharField(blank=True, choices=[('waiting', 'The file is waiting to be fetched.'), ('fetching', 'The file is being fetched.'), ('stored', 'The file is here.'), ('too_large', 'The file is missing: a bot can fetch at most 20 MB.'), ('too_many', 'The file is missing: this chat has sent too much in a day.'), ('failed', 'The file is missing: Telegram did not hand it over.'), ('unshared', "The file is missing: it is on the disk of your Bot API server. Let Telecast read that server's folder, and name it in TELEGRAM_API_DIR.")], max_length=10),
        ),
    ]
