import json

from broadcasts.models import Topic
from subscribers import keys

SECRET = "s3cret"


def subscribed_to(bot, url, topics=Topic.values):
    return bot.webhooks.create(url=url, topics=topics, encrypted_secret=keys.encrypt(SECRET))


def bodies(server):
    return [json.loads(call.body) for call in server.calls]
