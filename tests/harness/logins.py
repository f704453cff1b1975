import base64
import time

from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor import totp
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.test import Client

from tests.harness.data import fresh, make_staff

PASSWORD, KEY = "a long password", "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
QUICK_HASHERS = ["tests.harness.logins.QuickHasher"]


class QuickHasher(PBKDF2PasswordHasher):
    iterations = 1


def with_password(role=None, name="ann", **options):
    user = make_staff(role, name=name, **options)
    User.objects.filter(pk=user.pk).update(password=QuickHasher().encode(PASSWORD, "a" * 22))
    return fresh(user)


def give_app(user):
    """Returns their recovery codes."""
    TOTP.activate(user, KEY)
    return RecoveryCodes.activate(user).get_unused_codes()


def code_of(key=KEY):
    """What a phone would show, worked out by another library than the one that checks it."""
    return totp.TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(time.time()).decode()


def after_password(name="ann", password=PASSWORD, **options):
    client = Client(**options)
    client.answer = client.post("/admin/login/", {"username": name, "password": password})
    return client


def is_inside(client):
    return client.get("/admin/").status_code == 200
