"""A small Django site around the code of docs/how-to/order-updates.md. It runs as a program.

Its arguments are a port and a folder, which has that code in `guide.py` and `account.html`.
"""

import os
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application

port, folder = int(sys.argv[1]), Path(sys.argv[2])
(folder / "shop").mkdir()
(folder / "shop/models.py").write_text("""
from django.contrib.auth.models import AbstractUser
from django.db import models

class Customer(AbstractUser):
    has_telegram = models.BooleanField(default=False)
""")
(folder / "shop/urls.py").write_text("""
import guide
from django.contrib.auth import login
from django.shortcuts import render
from django.urls import path
from shop.models import Customer

def register(request, name):
    login(request, Customer.objects.create(username=name, email=f"{name}@example.org"))
    return account(request)

def account(request):
    return render(request, "account.html", {"user": request.user})

def pay(request, order):
    guide.tell(request.user, order, "paid")
    return account(request)

urlpatterns = [
    *guide.urlpatterns,
    path("", account),
    path("register/<name>", register),
    path("pay/<order>", pay),
]
""")
sys.path.insert(0, str(folder))
settings.configure(
    SECRET_KEY="of the sample shop",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF="shop.urls",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "shop"],
    MIGRATION_MODULES={"auth": None, "contenttypes": None},
    AUTH_USER_MODEL="shop.Customer",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "shop.db"}},
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [folder]}],
    EMAIL_BACKEND="django.core.mail.backends.filebased.EmailBackend",
    EMAIL_FILE_PATH=folder / "mail",
    TELECAST_KEY=os.environ["SHOP_KEY"],
    TELECAST_WEBHOOK_SECRET=os.environ["SHOP_SECRET"],
)
django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
run("127.0.0.1", port, get_wsgi_application(), threading=True)
