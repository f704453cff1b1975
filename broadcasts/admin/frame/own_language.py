"""Notes each person's language of the admin, so that Telecast writes to them in it in Telegram."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.views.i18n import set_language

from broadcasts.bot import staff_chats


def choose(request: HttpRequest) -> HttpResponse:
    response = set_language(request)
    chosen = request.POST.get("language", "")
    if isinstance(request.user, User) and chosen in dict(settings.LANGUAGES):
        staff_chats.note_language(request.user, chosen)
    return response


@receiver(user_logged_in)
def _note_on_login(user: User, **_signal: object) -> None:
    staff_chats.note_language(user, translation.get_language() or "")
