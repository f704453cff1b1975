"""What the editor offers to pick from: emoji, and a bot's earlier uploads."""

from django.db.models import Max
from django.http import HttpRequest, JsonResponse
from django.shortcuts import render
from django.utils import translation

from broadcasts.admin.forms.part_rows import uploads_of
from broadcasts.admin.frame.pages import Response, bot_in_query

_MOST_UPLOADS = 48
_COMMON = [
    "👍",
    "❤️",
    "🎉",
    "🔥",
    "✅",
    "⭐",
    "🎁",
    "📣",
    "👉",
    "👇",
    "⏰",
    "📅",
    "📍",
    "💡",
    "⚠️",
    "🛒",
    "🙏",
    "👋",
    "✨",
    "🚀",
]
_FACES = ("😀", "🙏")
_SKIN_TONES = set("🏻🏼🏽🏾🏿")
_NEWEST_EMOJI = 14  # a version of Unicode's list; older phones draw later ones as boxes


def emoji_list() -> Response:
    """Each emoji with its name in the page's language and in English, the common ones first."""
    import emoji  # only now, since it is large

    language = (translation.get_language() or "").partition("-")[0]
    language = language if language in emoji.LANGUAGES else "en"
    emoji.config.load_language(language)
    offered = [
        sign
        for sign, facts in emoji.EMOJI_DATA.items()
        if facts["status"] == emoji.STATUS["fully_qualified"]
        and facts["E"] <= _NEWEST_EMOJI
        and _SKIN_TONES.isdisjoint(sign)
        and sign not in _COMMON
    ]
    offered.sort(key=lambda sign: (not _FACES[0] <= sign <= _FACES[1], sign < "🌀", sign))

    def name(sign: str, code: str) -> str:
        return emoji.demojize(sign, ("", ""), code).replace("_", " ")

    named = [[sign, name(sign, language), name(sign, "en")] for sign in _COMMON + offered]
    return JsonResponse({"emoji": named})


def uploads(request: HttpRequest) -> Response:
    """The newest first, and each file once however many campaigns have it."""
    every = uploads_of(bot_in_query(request))
    found = every.filter(file_name__icontains=request.GET.get("q", "").replace("\0", "").strip())
    newest = found.values("sha256").annotate(last=Max("pk")).values("last")
    shown = every.filter(pk__in=newest).select_related("part").order_by("-pk")[:_MOST_UPLOADS]
    return render(request, "telecast/parts/uploads.html", {"uploads": shown})
