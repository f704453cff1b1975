import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application = get_wsgi_application()

from broadcasts.monitoring import broker  # noqa: E402  It needs the settings.

broker.log_warning()
