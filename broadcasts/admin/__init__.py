from django.contrib import admin

admin.autodiscover()  # first, because some of these replace the libraries' own pages

from broadcasts.admin import (  # noqa: E402, F401  Each registers its pages.
    api_keys,
    approvals,
    attributes,
    audit,
    bots,
    campaigns,
    deliveries,
    imports,
    roles,
    runs,
    schedules,
    segments,
    staff,
    status,
    subscribers,
    system,
    tags,
)
