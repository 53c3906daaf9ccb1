"""Sending text to a chat: in parts that Telegram takes, and again after a passing fault."""

import warnings
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import tenacity
from telegram import Bot, InlineKeyboardMarkup, LinkPreviewOptions, Message
from telegram.error import BadRequest, ChatMigrated, Forbidden, NetworkError, RetryAfter

MAX_PART_UNITS = 4096
MAX_SEND_BACKOFF_SECONDS = 60
# Sending again would not help, as when somebody has blocked the bot.
REFUSALS = (BadRequest, Forbidden)
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


async def send(
    bot: Bot,
    chat: int,
    text: str,
    topic: int | None = None,
    buttons: InlineKeyboardMarkup | None = None,
) -> Message | None:
    """Send one part, unless it is blank.

    It goes as plain text, and with no preview, which would fetch any link that a model wrote.
    """
    retrying = tenacity.AsyncRetrying(retry=tenacity.retry_if_exception(_may_pass), wait=_wait)
    post = partial(bot.send_message, link_preview_options=_NO_PREVIEW, reply_markup=buttons)
    while text.strip():
        try:
            return await retrying(post, chat, text, message_thread_id=topic)
        except ChatMigrated as error:  # A group that becomes a supergroup gets a new id.
            chat = error.new_chat_id
    return None


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, RetryAfter | NetworkError) and not isinstance(error, BadRequest)


def _wait(state: tenacity.RetryCallState) -> float:
    if not isinstance(error := state.outcome and state.outcome.exception(), RetryAfter):
        return tenacity.wait_exponential(max=MAX_SEND_BACKOFF_SECONDS)(state)
    with warnings.catch_warnings(action="ignore"):
        asked = error.retry_after
    return asked.total_seconds() if isinstance(asked, timedelta) else asked


def split(text: str) -> Iterator[str]:
    """Parts that join to `text`, ending at a line or a word where one is near.

    Telegram's limit counts UTF-16 units, of which an emoji takes two.
    """
    while text:
        encoded = text[:MAX_PART_UNITS].encode("utf-16-le")
        part = encoded[: 2 * MAX_PART_UNITS].decode("utf-16-le", errors="ignore")
        if part != text:
            ends = (part.rfind(mark, len(part) // 2) + 1 for mark in ("\n", "。", " "))
            part = part[: next(filter(None, ends), len(part))]
        yield part
        text = text[len(part) :]
