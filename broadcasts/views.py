"""The routes that need no login: Telegram's webhook and the links in messages."""

import json
import logging
import secrets

from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.encoding import iri_to_uri
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from broadcasts.bot import updates
from broadcasts.composing import links
from broadcasts.reporting import clicks
from broadcasts.sending import leavers
from subscribers import consent, languages
from subscribers.models import Bot, Route, Subscriber

logger = logging.getLogger(__name__)


@csrf_exempt
@require_POST
def webhook(request: HttpRequest, telegram_id: int) -> HttpResponse:
    bot = Bot.objects.filter(telegram_id=telegram_id, updates=Bot.Updates.WEBHOOK).first()
    given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    if not bot or not secrets.compare_digest(given.encode(), bot.webhook_secret.encode()):
        return HttpResponse(status=403)
    try:
        payload = json.loads(request.body)
    except (ValueError, RecursionError, RequestDataTooBig):
        logger.warning("An update of %s is too large or is not JSON, and is dropped", bot)
        payload = None
    # Anything but a success makes Telegram repeat the update, and hold back those behind it.
    if updates.is_update(payload):
        updates.store(bot, payload)
    return HttpResponse()


@csrf_exempt  # the signed address is the proof, and in-app browsers may refuse cookies
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST unsubscribes, because Telegram's crawler opens links too."""
    if not (ids := links.unsign("unsubscribe", token)):
        raise Http404
    subscriber = Subscriber.objects.filter(pk=ids[0]).first()
    if subscriber and subscriber.subscribed and request.method == "POST":
        leavers.unsubscribe(subscriber, consent.Cause.now(Route.LINK))
    with languages.speaking(subscriber.language if subscriber else ""):
        # Isolated, or a right-to-left sentence would move the @ to its end.
        bot_name = subscriber and format_html("<bdi>{}</bdi>", subscriber.bot)
        context = {"subscriber": subscriber, "is_test": ids == [0], "bot_name": bot_name}
        return render(request, "telecast/unsubscribe.html", context)


@never_cache
@require_safe
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    if not (followed := links.followed(token)):
        raise Http404
    link = clicks.find_link(followed.link_id)
    if not (address := followed.address or (link and link.address)):
        raise Http404
    is_person = request.method == "GET" and "TelegramBot" not in request.headers.get(
        "User-Agent", ""
    )
    if link and is_person:
        clicks.record(link, followed.subscriber_id)
    if not address.lower().startswith(("http://", "https://")):
        address = f"http://{address}"
    return HttpResponse(status=302, headers={"Location": iri_to_uri(address)})
