"""Telegram's own notices in a private chat, which nobody wrote."""

from broadcasts.botapi.json_types import Json

_KEYS = """
    successful_payment refunded_payment gift unique_gift gift_upgrade_sent
    web_app_data passport_data users_shared user_shared chat_shared connected_website
    write_access_allowed managed_bot_created pinned_message message_auto_delete_timer_changed
    chat_background_set proximity_alert_triggered checklist_tasks_done checklist_tasks_added
    poll_option_added poll_option_deleted forum_topic_created forum_topic_edited forum_topic_closed
    forum_topic_reopened paid_message_price_changed
"""


def is_one(message: Json) -> bool:
    """Libraries that relay a message write what it lacks as null or false."""
    return any(message.get(key) not in (None, False) for key in _KEYS.split())
