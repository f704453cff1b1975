from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('subscribers', '0023_deleted_tags_and_event_pages'),
    ]

    operations = [
        migrations.AlterField(
            model_name='consentevent',
            name='kind',
            field=models.CharField(choices=[('subscribed', 'Subscribed'), ('unsubscribed', 'Unsubscribed'), ('reachable', 'Became reachable again'), ('blocked', 'Blocked or removed the bot'), ('unreachable', 'Became unreachable'), ('language', 'Chose a language'), ('time_zone', 'Chose a time zone'), ('topic_on', 'Followed a topic'), ('topic_off', 'Left a topic'), ('undone', "An import's opt-out was undone"), ('asked', 'Asked to join'), ('accepted', 'Was accepted'), ('declined', 'Was declined'), ('banned', 'Was banned'), ('unbanned', 'The ban was lifted'), ('returned', 'Came back by a sign-up link'), ('connected', 'Opened a connect link'), ('disconnected', 'Another chat took over the external id'), ('replaced', 'Lost their earlier external id')], max_length=16),
        ),
        migrations.AddIndex(
            model_name='consentevent',
            index=models.Index(condition=models.Q(('kind', 'replaced')), fields=['detail'], name='lost_ids'),
        ),
    ]
