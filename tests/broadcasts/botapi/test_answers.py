import json

import pytest

from broadcasts.botapi.outcomes import classify

pytestmark = pytest.mark.any_database
ALBUM = 'failed to send message #1 with the error message "%s"'
PREFIXES = {400: "Bad Request: ", 403: "Forbidden: "}
ANSWERS = {
    "blocked": [(403, "bot was blocked by the user"), (400, ALBUM % "USER_IS_BLOCKED")],
    "deactivated": [
        (403, "user is deactivated"),
        (403, "the group chat was deleted"),
        (400, "USER_DELETED"),
    ],
    "kicked": [
        (403, "bot was kicked from the group chat"),
        (403, "bot is not a member of the channel chat"),
    ],
    "never_started": [(403, "bot can't initiate conversation with a user")],
    "chat_not_found": [
        (400, "chat not found"),
        (403, "the bot can't send messages to the bot"),
        (403, "bot can't send messages to bots"),
    ],
    "no_rights": [
        (400, "not enough rights to send photos to the chat"),
        (400, "need administrator rights in the channel chat"),
        (400, "have no write access to the chat"),
        (400, "message thread not found"),
        (400, "TOPIC_CLOSED"),
        (400, "non-anonymous polls can't be sent to channel chats"),
        (400, ALBUM % "CHAT_SEND_PHOTOS_FORBIDDEN"),
    ],
    "no_voice": [
        (400, "VOICE_MESSAGES_FORBIDDEN"),
        (400, "user restricted receiving of video note messages"),
    ],
    "content_rejected": [
        (400, 'can\'t parse entities: Unsupported start tag "chat not found" at byte offset 0'),
        (400, "message text is empty"),
        (400, "text must be non-empty"),
        (400, "message is too long"),
        (400, "message caption is too long"),
        (400, "ENTITIES_TOO_LONG"),
        (400, "inline keyboard button URL 'x' is invalid: Unsupported URL protocol"),
        (400, "reply markup is too long"),
        (400, "BUTTON_DATA_INVALID"),
        (400, "failed to get HTTP URL content"),
        (400, "wrong type of the web page content"),
        (400, "too many messages to send as an album"),
        (400, "PHOTO_INVALID_DIMENSIONS"),
        (400, "IMAGE_PROCESS_FAILED"),
        (400, "message to copy not found"),
        (400, "wrong HTTP URL specified"),
        (400, "can't use the media of the specified type in the album"),
        (400, "group send failed"),
        (400, "photo has unsupported extension"),
        (400, "message has protected content"),
        (400, "PHOTO_SAVE_FILE_INVALID"),
        (400, "DOCUMENT_INVALID"),
        (400, "poll question length must not exceed 300"),
        (400, "wrong poll data specified"),
    ],
    "file_refused": [
        (400, "wrong file identifier/HTTP URL specified"),
        (400, "wrong remote file identifier specified: Wrong string length"),
        (400, "invalid remote file identifier"),
    ],
    "too_large": [(413, "Request Entity Too Large")],
    "token_revoked": [(401, "Unauthorized"), (401, "Unauthorized: invalid token specified")],
    "not_eligible": [(400, "FLOODSKIP_NOT_ALLOWED")],
    "not_modified": [(400, "message is not modified: content and reply markup are the same")],
    "message_gone": [
        (400, "message to edit not found"),
        (400, "message to delete not found"),
        (400, "MESSAGE_ID_INVALID"),
        (400, "message not found"),
    ],
    "message_fixed": [
        (400, "message can't be edited"),
        (400, "message can't be deleted for everyone"),
        (400, "there is no text in the message to edit"),
        (400, "there is no caption in the message to edit"),
    ],
    "conflict": [(409, "Conflict: terminated by setWebhook request")],
    "cannot_send": [
        (400, "Logged out"),
        (400, "FROZEN_METHOD_INVALID"),
        (404, "Not Found"),
        (404, "Not Found: method not found"),
        (421, "Misdirected Request"),
    ],
    "refused": [(403, "something new")],
    "unknown": [(500, "Internal Server Error: restart"), (502, "Bad Gateway")],
}


def refusal(status, description, seconds=0, **parameters):
    body = {"ok": False, "description": PREFIXES.get(status, "") + description}
    return classify(status, json.dumps(body | {"parameters": parameters}).encode(), seconds)


@pytest.mark.parametrize("verdict", ANSWERS)
def test_each_of_telegrams_refusals_is_understood(verdict):
    assert {answer: refusal(*answer).verdict for answer in ANSWERS[verdict]} == dict.fromkeys(
        ANSWERS[verdict], verdict
    )


def test_a_wait_is_read_wherever_it_is_stated():
    stated = refusal(429, "Too Many Requests: retry after 7", retry_after=10_072)
    wrapped = refusal(400, ALBUM % "Too Many Requests: retry after 8")

    assert (stated.verdict, stated.retry_after) == ("throttled", 10_072)
    assert (wrapped.verdict, wrapped.retry_after) == ("throttled", 8)


@pytest.mark.parametrize(("status", "wording"), [(429, "%s"), (400, ALBUM)])
@pytest.mark.parametrize(
    ("wait", "seconds", "verdict"),
    [(8, 7, "unknown"), (8, 20, "unknown"), (8, 1, "throttled"), (9, 7, "throttled")],
)
def test_only_a_slow_wait_of_eight_may_follow_a_delivery(status, wording, wait, seconds, verdict):
    outcome = refusal(status, wording % f"Too Many Requests: retry after {wait}", seconds)

    assert (outcome.verdict, outcome.retry_after) == (verdict, wait)


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (200, b"<html>", "unknown"),
        (200, b'{"ok": true}', "unknown"),
        (504, b"<html>", "unknown"),
        (403, b"<html>", "never_left"),
        (413, b"<html>", "too_large"),
    ],
)
def test_an_answer_that_is_not_telegrams(status, body, verdict):
    assert classify(status, body).verdict == verdict
