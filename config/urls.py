from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from broadcasts import registry, views
from broadcasts.admin import manual
from broadcasts.admin.frame import own_language, own_zone
from broadcasts.api import errors, root
from broadcasts.monitoring import views as monitoring
from subscribers import extensions

registry.modules("admin")
extensions.load()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/time-zone/", admin.site.admin_view(own_zone.choose), name="own_zone"),
    path("admin/manual/", admin.site.admin_view(RedirectView.as_view(url=manual.CONTENTS))),
    path("admin/manual/<path:path>", admin.site.admin_view(manual.page), name="manual"),
    path("admin/", include("broadcasts.admin.logins.urls")),
    path("admin/", admin.site.urls),
    path("language/", own_language.choose, name="set_language"),
    path(errors.PREFIX, root.api.urls),
    path("healthz", monitoring.healthz),
    path("readyz", monitoring.readyz),
    path("metrics", monitoring.metrics),
    path("telegram/<int:telegram_id>/", views.webhook, name="webhook"),
    path("unsubscribe/<token>/", views.unsubscribe),
    path("go/<token>/", views.follow_link),
    *(path("", include(module)) for module in registry.modules("urls")),
]
