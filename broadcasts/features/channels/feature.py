from broadcasts.features.channels import handlers
from broadcasts.registry import Feature, UpdateHandler

FEATURE = Feature(
    update_handlers=[
        UpdateHandler("my_chat_member", handlers.membership_changed, handlers.is_group_or_channel),
        UpdateHandler("message", handlers.said, handlers.is_group_or_channel),
    ],
)
