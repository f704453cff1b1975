"""Django's settings. docs/settings.md describes the ones that operators set."""

import sys
from datetime import timedelta
from functools import cache, partial
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from config import VERSION, broker_tls, installation
from config import environment as env
from config.theme import UNFOLD  # noqa: F401

env.load_dotenv()

TELECAST_VERSION = VERSION
TELECAST_HOME = installation.home()
TELECAST_COMMAND = env.read("TELECAST_COMMAND", str, "text", installation.command())
TELECAST_START_COMMAND = env.read(
    "TELECAST_START_COMMAND", str, "text", installation.start_command()
)
TELECAST_DEMO = env.read("TELECAST_DEMO", env.flag, "true or false", False)
DEBUG = env.read("DEBUG", env.flag, "true or false", False)
TIME_ZONE = env.read("TIME_ZONE", env.time_zone, "a time zone such as Europe/Berlin", "UTC")
PUBLIC_URL = env.read("PUBLIC_URL", env.base_address, "an http(s) address", "")
TELEGRAM_API_URL = env.read(
    "TELEGRAM_API_URL", env.base_address, "an http(s) address", "https://api.telegram.org"
)
TELEGRAM_API_DIR: Path | None = env.read("TELEGRAM_API_DIR", Path, "a folder", None)
TELEGRAM_PROXY_URL = env.read(
    "TELEGRAM_PROXY_URL", env.proxy, "an http:// or socks5:// address with a port", ""
)
CELERY_BROKER_URL = env.read(
    "CELERY_BROKER_URL",
    env.broker,
    "a redis://, rediss://, amqp://, amqps:// or sqla+sqlite:// address",
    f"sqla+sqlite:///{TELECAST_HOME / 'broker.sqlite3'}",
)
if _missing := broker_tls.missing_files(CELERY_BROKER_URL):
    sys.exit(f"The setting CELERY_BROKER_URL names a file that is not there: {_missing[0]}.")
TELECAST_RETENTION_DAYS = env.read("TELECAST_RETENTION_DAYS", env.count, "a number of days", 180)
TELECAST_EVENT_RETENTION_DAYS = env.read(
    "TELECAST_EVENT_RETENTION_DAYS", env.count, "a number of days", 400
)
TELECAST_LOW_DISK_MB = env.read("TELECAST_LOW_DISK_MB", env.count, "a number of megabytes", 500)
TELECAST_BACKUP_DIR = TELECAST_HOME / env.read(
    "TELECAST_BACKUP_DIR", lambda text: Path(text).expanduser(), "a folder", Path("backups")
)
TELECAST_BACKUPS_KEPT = env.read("TELECAST_BACKUPS_KEPT", env.count, "a number", 7)
TELECAST_BACKUP_DAYS = env.read("TELECAST_BACKUP_DAYS", env.count, "a number of days", 14)
TELECAST_METRICS_TOKEN = env.read("TELECAST_METRICS_TOKEN", str, "text", "")
TELECAST_ALERT_URL = env.read("TELECAST_ALERT_URL", env.web_address, "an http(s) address", "")
TELECAST_ALERT_EMAILS: list[str] = env.read(
    "TELECAST_ALERT_EMAILS", env.mail_addresses, "e-mail addresses", []
)
TELECAST_ALERT_CHATS: list[int] = env.read(
    "TELECAST_ALERT_CHATS", env.chat_ids, "chat ids, such as 5012345671 or -1001234567890", []
)
TELECAST_ALERT_BOT = env.read("TELECAST_ALERT_BOT", str, "text", "")
TELECAST_ALERT_AFTER_SECONDS = env.read("TELECAST_ALERT_AFTER_SECONDS", env.count, "a number", 60)
TELECAST_HEARTBEAT_URL = env.read(
    "TELECAST_HEARTBEAT_URL", env.web_address, "an http(s) address", ""
)
TELECAST_WEBHOOK_URL = env.read("TELECAST_WEBHOOK_URL", env.web_address, "an http(s) address", "")
TELECAST_WEBHOOK_SECRET = env.read("TELECAST_WEBHOOK_SECRET", str, "text", "")
if TELECAST_WEBHOOK_URL and not TELECAST_WEBHOOK_SECRET:
    sys.exit(
        "The setting TELECAST_WEBHOOK_URL needs TELECAST_WEBHOOK_SECRET, which signs its calls."
    )
TELECAST_ALLOWED_NETWORKS: list[IPv4Network | IPv6Network] = env.read(
    "TELECAST_ALLOWED_NETWORKS", env.networks, "IP addresses or networks, such as 10.0.0.0/8", []
)
TELECAST_REQUIRE_SECOND_FACTOR = env.read(
    "TELECAST_REQUIRE_SECOND_FACTOR", env.flag, "true or false", False
)
TELECAST_PROXY_COUNT = env.read("TELECAST_PROXY_COUNT", env.count, "a number", 1)
TELECAST_OIDC_ISSUER = env.read(
    "TELECAST_OIDC_ISSUER", env.issuer, "the provider's https:// address", ""
)
TELECAST_OIDC_CLIENT_ID = env.read("TELECAST_OIDC_CLIENT_ID", str, "text", "")
TELECAST_OIDC_CLIENT_SECRET = env.read("TELECAST_OIDC_CLIENT_SECRET", str, "text", "")
if TELECAST_OIDC_ISSUER and not (TELECAST_OIDC_CLIENT_ID and TELECAST_OIDC_CLIENT_SECRET):
    sys.exit(
        "The setting TELECAST_OIDC_ISSUER needs TELECAST_OIDC_CLIENT_ID and "
        "TELECAST_OIDC_CLIENT_SECRET."
    )
TELECAST_OIDC_NAME = env.read(
    "TELECAST_OIDC_NAME", str, "text", urlsplit(TELECAST_OIDC_ISSUER).hostname or ""
)
TELECAST_OIDC_SCOPES = env.read("TELECAST_OIDC_SCOPES", env.words, "a list", ["profile", "email"])
TELECAST_OIDC_GROUPS_CLAIM = env.read("TELECAST_OIDC_GROUPS_CLAIM", str, "text", "groups")
TELECAST_OIDC_ROLES: dict[str, str] = env.read(
    "TELECAST_OIDC_ROLES", env.text_by_name, 'JSON such as {"marketing": "Editor"}', {}
)
TELECAST_OIDC_HAS_SECOND_FACTOR = env.read(
    "TELECAST_OIDC_HAS_SECOND_FACTOR", env.flag, "true or false", False
)
_mail: dict[str, Any] = env.read("EMAIL_URL", env.mail_server, "an smtp:// address", {})
globals().update(_mail)
DEFAULT_FROM_EMAIL = env.read("DEFAULT_FROM_EMAIL", str, "an address", "telecast@localhost")
EMAIL_TIMEOUT = 10
STORAGES = {
    "default": env.read(
        "TELECAST_STORAGE",
        env.storage,
        "JSON with an installed BACKEND, as in Django's STORAGES",
        {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
_log_formats = {"plain": "broadcasts.runtime.logs.Plain", "json": "broadcasts.runtime.logs.Json"}
_formatter = env.read("TELECAST_LOG_FORMAT", _log_formats.__getitem__, "plain or json", "")
_database: dict[str, Any] = env.read(
    "DATABASE_URL",
    env.database,
    "a postgres:// or sqlite:// address",
    {"ENGINE": "django.db.backends.sqlite3", "NAME": str(TELECAST_HOME / "telecast.sqlite3")},
)
_is_sqlite = _database["ENGINE"].endswith("sqlite3")
_broker_file = env.broker_file(CELERY_BROKER_URL)
if _is_sqlite or _broker_file:
    env.require_recent_sqlite()
if _is_sqlite and Path(_broker_file).resolve() == Path(_database["NAME"]).resolve():
    sys.exit("The setting CELERY_BROKER_URL must name a file of its own, and not the database.")

# Nothing is written before every setting has been accepted.
env.create_home()
SECRET_KEY = env.key("SECRET_KEY", "secret.key")
# These are generated when first needed, since only the database can tell a new key from a lost one.
TELECAST_SIGNING_KEY = env.existing_key("TELECAST_SIGNING_KEY", "signing.key")
GENERATE_SIGNING_KEY = cache(partial(env.key, "TELECAST_SIGNING_KEY", "signing.key"))
TELECAST_ENCRYPTION_KEYS = env.words(env.existing_key("TELECAST_ENCRYPTION_KEYS", "encryption.key"))
GENERATE_ENCRYPTION_KEY = partial(env.key, "TELECAST_ENCRYPTION_KEYS", "encryption.key")

_options: dict[str, Any] = {"connect_timeout": 5}
if _is_sqlite:
    # Without IMMEDIATE, a transaction that reads and then writes fails instead of waiting.
    _options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL",
    }
DATABASES = {
    "default": {
        "CONN_MAX_AGE": 300,
        "CONN_HEALTH_CHECKS": True,
        **_database,
        "OPTIONS": _options | _database.get("OPTIONS", {}),
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS += env.read("ALLOWED_HOSTS", env.words, "a list of host names", [])
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    ALLOWED_HOSTS.append(str(_public.hostname))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    # Programs on the same machine or network call these without the proxy.
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$", "^(api|hooks|telegram)/"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # HSTS for subdomains, and preloading, bind hosts that are not Telecast's.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.forms",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "config.apps.Admin",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "axes",
    "django_celery_beat",
    "django_celery_results",
    "django_prose_editor",  # for its script, which bundles the editor's library
    "subscribers",
    "broadcasts",
    "config.apps.Config",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "broadcasts.api.errors.middleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "config.sessionless.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "broadcasts.admin.frame.own_zone.middleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "broadcasts.admin.logins.gate.middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
# Above what any form accepts, so that the form itself can say what is too much, and keep it.
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

_package = Path(__file__).resolve().parent
# For the API's docs page. As an installed app, every command would import it, and pydantic.
_ninja = Path(getattr(find_spec("ninja"), "origin", "")).parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside this package; a checkout has them beside it.
        "DIRS": [_package / "templates", _package.parent / "templates", _ninja / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
FORM_RENDERER = "config.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _ninja / "static",
    *(
        (f"telecast/{folder.parent.name}", folder)
        for folder in _package.parent.glob("broadcasts/features/*/static")
    ),
]
WHITENOISE_USE_FINDERS = True  # so that no install needs collectstatic
MEDIA_ROOT = TELECAST_HOME / "uploads"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ru", "Русский"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [_package / "locale", _package / "library_locale"]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
FORMAT_MODULE_PATH = "config.formats"

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
CSRF_FAILURE_VIEW = "broadcasts.admin.frame.kept_work.csrf_failure"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# By name alone a stranger could lock someone out, and by address alone a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "telecast/locked_out.html"
AXES_ENABLE_ADMIN = False
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_HANDLER = "broadcasts.team.lockouts.Handler"
AXES_CLIENT_IP_CALLABLE = "broadcasts.team.lockouts.address_of"
AXES_LOCKOUT_CALLABLE = "broadcasts.admin.logins.password_login.locked_out"

ACCOUNT_ADAPTER = "broadcasts.admin.logins.adapters.Accounts"
MFA_ADAPTER = "broadcasts.admin.logins.adapters.SecondFactors"
SOCIALACCOUNT_ADAPTER = "broadcasts.admin.logins.provider.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
# team/lockouts.py counts wrong tries instead, where a superuser can see and lift them.
ACCOUNT_RATE_LIMITS = MFA_RATE_LIMITS = False
# logins/gate.py asks for a new login instead, which also works for someone without a password.
MFA_REAUTHENTICATION_REQUIRED = False
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_TOTP_ISSUER = "Telecast"
MFA_TOTP_TOLERANCE = 1  # a phone's clock may be half a minute off
# For the codes that have been used, which every web process must refuse.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "telecast_cache",
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"chosen": {"()": _formatter or _log_formats["plain"]}},
    "filters": {"task": {"()": "broadcasts.runtime.logs.TaskFilter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "chosen", "filters": ["task"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
