import re

import httpx
from django.test import Client

from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_staff


def session_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


class Staff(httpx.Client):
    """A superuser who uses the admin over HTTP, without a browser."""

    def __init__(self, install):
        cookies = {"sessionid": session_of(make_staff()).cookies["sessionid"].value}
        super().__init__(base_url=install.url, cookies=cookies, timeout=120, trust_env=False)

    def confirmation(self, campaign):
        """Open the page. Returns a function that presses Send, and returns the run."""
        page = address(Campaign, "send", ids=campaign.pk)
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.get(page).text))

        def press():
            return Run.objects.get(pk=self.post(page, data=form).headers["Location"].split("/")[-3])

        return press
