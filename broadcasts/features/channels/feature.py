from broadcasts.features.channels import handlers, pages
from broadcasts.registry import Feature, UpdateHandler
from subscribers.models import Subscriber

FEATURE = Feature(
    update_handlers=[
        UpdateHandler("my_chat_member", handlers.membership_changed, handlers.is_group_or_channel),
        UpdateHandler("message", handlers.handle_message, handlers.is_group_or_channel),
    ],
    list_tools=[(Subscriber, pages.list_tools)],
    views=[(Subscriber, [pages.add])],
)
