from django.urls import path

from broadcasts.features.hooks import views

urlpatterns = [
    path("hooks/<secret>", views.call, name="hook"),
    path("hooks/<secret>/", views.call),
]
