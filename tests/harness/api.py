from django.test import Client

from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR


def json_caller(bot):
    """Calls the API with every right. In a request, `~` stands for the bot's path."""
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]

    def call(request, body, key="key"):
        method, path = request.replace("~", f"/bots/{bot.username}").split()
        headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": key}
        send = getattr(Client(), method.lower())
        return send(f"/api/v1{path}", body, content_type="application/json", headers=headers)

    return call
