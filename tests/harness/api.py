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


def caller(bot, scopes=tuple(api_keys.SCOPES), secret=None):
    secret = secret or api_keys.create("Shop", [bot], scopes, OPERATOR)[1]

    def call(request, body=None, key=None):
        method, path = request.replace("~", f"/bots/{bot.username}").split()
        headers = {"Authorization": f"Bearer {secret}"} | ({"Idempotency-Key": key} if key else {})
        options = {} if body is None else {"data": body, "content_type": "application/json"}
        if body is None and method != "GET":
            options = {"data": "", "content_type": "application/json"}
        return getattr(Client(), method.lower())(f"/api/v1{path}", headers=headers, **options)

    return call


def refusal(response):
    (error,) = response.json()["errors"]
    return response.status_code, error["field"]
