"""Which part of the manual each page's Help link opens."""

from django.http import HttpRequest
from django.urls import reverse

# A key is a route's name, or its first words. The longest that fits decides.
PLACES = {
    "index": "staff-guide.md#the-home-page",
    "search": "staff-guide.md",
    "own_zone": "staff-guide.md#language-time-zone-and-keyboard",
    "manual": "README.md",
    "login": "logging-in.md",
    "new_password": "logging-in.md",
    "password_change": "logging-in.md",
    "mfa": "logging-in.md#second-factors",
    "auth_user": "logging-in.md#inviting-someone",
    "auth_user_deactivate": "logging-in.md#when-someone-leaves",
    "auth_user_reset_second_factor": "logging-in.md#if-you-cannot-log-in",
    "auth_group": "teams.md#roles",
    "broadcasts_apikey": "api.md",
    "broadcasts_approval": "teams.md#approval",
    "broadcasts_auditentry": "teams.md#the-audit-log",
    "broadcasts_automation": "automations.md",
    "broadcasts_automation_add_step": "automations.md#steps",
    "broadcasts_automation_change_wait": "automations.md#time",
    "broadcasts_automation_settings": "automations.md#triggers",
    "broadcasts_campaign": "writing.md",
    "broadcasts_campaign_delete_hook": "hooks.md",
    "broadcasts_campaign_direct": "direct-messages.md#the-report",
    "broadcasts_campaign_hook": "hooks.md",
    "broadcasts_campaign_keep_template": "templates.md#templates",
    "broadcasts_campaign_list_rows": "lists.md#every-row-is-accounted-for",
    "broadcasts_campaign_publish": "schedules.md#what-a-schedule-sends",
    "broadcasts_campaign_remove_arm": "ab-tests.md",
    "broadcasts_campaign_remove_list": "lists.md",
    "broadcasts_campaign_remove_part": "posts.md",
    "broadcasts_campaign_replace_hook": "hooks.md#rights",
    "broadcasts_campaign_schedule": "writing.md#sending-later",
    "broadcasts_campaign_send": "writing.md#sending",
    "broadcasts_campaign_upload_list": "lists.md",
    "broadcasts_conversation": "inbox.md",
    "broadcasts_delivery": "reports.md#why-did-someone-not-get-it",
    "broadcasts_enrolment": "automations.md#leaving",
    "broadcasts_run": "reports.md",
    "broadcasts_run_answers": "answers.md#using-the-answers",
    "broadcasts_run_cancel": "reports.md#what-you-can-do-with-a-run",
    "broadcasts_run_control_group": "control-groups.md",
    "broadcasts_run_correct": "reports.md#correcting",
    "broadcasts_run_export_answers": "answers.md#using-the-answers",
    "broadcasts_run_follow_up": "reports.md#writing-to-some-of-them-next",
    "broadcasts_run_overview": "overview.md",
    "broadcasts_run_pick_winner": "ab-tests.md#reading-the-result",
    "broadcasts_run_recall": "reports.md#what-you-can-do-with-a-run",
    "broadcasts_run_resend": "reports.md#what-you-can-do-with-a-run",
    "broadcasts_run_test": "ab-tests.md#reading-the-result",
    "broadcasts_run_weekly": "overview.md#a-summary-each-week",
    "broadcasts_schedule": "schedules.md",
    "broadcasts_schedule_calendar": "calendar.md",
    "broadcasts_schedule_entry": "calendar.md#planning",
    "broadcasts_schedule_feed": "feeds.md#what-counts-as-new",
    "broadcasts_schedule_send_items": "feeds.md#what-counts-as-new",
    "broadcasts_webhook": "webhooks.md",
    "broadcasts_webhookcall": "webhooks.md#failures-and-the-log",
    "broadcasts_worker": "monitoring.md",
    "django_celery_beat": "schedules.md",
    "django_celery_results": "monitoring.md",
    "subscribers_attribute": "subscribers.md#attributes",
    "subscribers_bot": "first-broadcast.md",
    "subscribers_bot_bans": "closed-audiences.md#bans",
    "subscribers_bot_defaults": "templates.md#a-bots-defaults",
    "subscribers_bot_delete_template": "templates.md#templates",
    "subscribers_bot_listen": "subscribers.md#how-people-join-and-leave",
    "subscribers_bot_templates": "templates.md#templates",
    "subscribers_channel": "channels.md",
    "subscribers_import": "moving-in.md",
    "subscribers_segment": "subscribers.md#segments",
    "subscribers_signuplink": "subscribers.md#organising-the-list",
    "subscribers_subscriber": "subscribers.md",
    "subscribers_subscriber_accept": "closed-audiences.md#accepting-and-declining",
    "subscribers_subscriber_ban": "closed-audiences.md#bans",
    "subscribers_subscriber_connect": "external-ids.md",
    "subscribers_subscriber_decline": "closed-audiences.md#accepting-and-declining",
    "subscribers_subscriber_erase": "privacy.md#erasing-a-person",
    "subscribers_subscriber_export": "moving-in.md#exports",
    "subscribers_subscriber_lift_ban": "closed-audiences.md#bans",
    "subscribers_tag": "subscribers.md#organising-the-list",
}


def place_of(route: str) -> str | None:
    while route and route not in PLACES:
        route = route.rpartition("_")[0]
    return PLACES.get(route)


def address(request: HttpRequest) -> str:
    """A page that has no route, such as that of a 404, leads to the contents."""
    route = request.resolver_match and request.resolver_match.url_name
    page, mark, anchor = (place_of(route or "") or PLACES["manual"]).partition("#")
    return reverse("manual", args=[f"docs/{page}"]) + mark + anchor
