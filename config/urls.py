from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from broadcasts import views

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("healthz", views.healthz),
    path("telegram/<int:telegram_id>/", views.webhook, name="webhook"),
    path("unsubscribe/<token>/", views.unsubscribe),
    path("go/<token>/", views.follow_link),
]
