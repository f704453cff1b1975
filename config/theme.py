"""The admin's look, as settings for django-unfold."""

_SHADES = (50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 950)
_BLUES = (
    "#f0f9ff",
    "#e0f2fe",
    "#bae6fd",
    "#7dd3fc",
    "#38bdf8",
    "#0ea5e9",
    "#0273b3",
    "#03609a",
    "#075985",
    "#0c4a6e",
    "#082f49",
)

UNFOLD = {
    "SITE_TITLE": "Telecast",
    "SITE_HEADER": "Telecast",
    "SITE_SYMBOL": "campaign",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/telecast/icon.svg"}],
    "SHOW_HISTORY": False,
    "SHOW_LANGUAGES": True,
    "COLORS": {"primary": dict(zip(map(str, _SHADES), _BLUES, strict=True))},
    "STYLES": [
        "/static/telecast/admin.css",
        "/static/telecast/frame.css",
        "/static/telecast/logins.css",
        "/static/telecast/message.css",
        "/static/telecast/reports.css",
    ],
    "SCRIPTS": [
        "broadcasts.admin.frame.own_zone.script",
        "/static/telecast/admin.js",
        "/static/telecast/kept-work.js",
    ],
    "ACCOUNT": {"navigation": "broadcasts.admin.frame.own_zone.account_links"},
    "SIDEBAR": {"navigation": "broadcasts.admin.frame.navigation.sidebar"},
    "ENVIRONMENT": "broadcasts.admin.frame.navigation.environment",
    "DASHBOARD_CALLBACK": "broadcasts.admin.home.dashboard",
}
