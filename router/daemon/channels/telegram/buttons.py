"""The Approve and Deny buttons, and what a press of one does."""

import asyncio
from contextlib import suppress

from telegram import Bot, CallbackQuery, InlineKeyboardButton, InlineKeyboardMarkup
from telegram.error import TelegramError

from router.access.approval import Verdict
from router.access.sender import sender_on
from router.daemon.approvals import Approvals, NotApproverError
from router.daemon.channels.telegram.sending import send, split
from router.daemon.intake import BusyError, Intake
from router.errors import NotWaitingError, log
from router.session.result import with_failures

MAY_NOT_ANSWER = "You may not answer this."
ALREADY_ANSWERED = "This has already been answered, or has expired."


def buttons_for(approval_id: str) -> InlineKeyboardMarkup:
    approve = InlineKeyboardButton("Approve", callback_data=f"approve {approval_id}")
    deny = InlineKeyboardButton("Deny", callback_data=f"deny {approval_id}")
    return InlineKeyboardMarkup([[approve, deny]])


class Buttons:
    """Takes the presses of one bot's buttons. `tasks` are those that it has yet to finish."""

    def __init__(self, channel: str, bot: Bot, intake: Intake, approvals: Approvals) -> None:
        self._channel = channel
        self._bot = bot
        self._intake = intake
        self._approvals = approvals
        self.tasks: set[asyncio.Task[None]] = set()

    def press(self, query: CallbackQuery) -> None:
        self.tasks.add(task := asyncio.create_task(self._answer(query)))
        task.add_done_callback(self.tasks.discard)

    async def _answer(self, query: CallbackQuery) -> None:
        """A client can send any data, so only who pressed is trusted."""
        choice, _, id = (query.data or "").partition(" ")
        by = sender_on(self._intake.project.settings, self._channel, str(query.from_user.id))
        if choice not in ("approve", "deny"):
            return await self._acknowledge(query, MAY_NOT_ANSWER)
        try:
            answered = self._approvals.answer(id, Verdict(choice == "approve"), by)
        except NotApproverError:
            log.info("%s: refusing an answer from %s, who may not approve it", self._channel, by.id)
            return await self._acknowledge(query, MAY_NOT_ANSWER)
        except NotWaitingError:
            return await self._acknowledge(query, ALREADY_ANSWERED)
        except BusyError as error:
            return await self._acknowledge(query, f"Error: {error}")
        except OSError as error:
            log.warning("%s: %s", self._channel, error)
            return await self._acknowledge(query, "Error: it cannot be read; see the log.")
        said = "Approved" if choice == "approve" else "Denied"
        await self._acknowledge(query, f"{said}.")
        approval, outcome = answered.approval, await answered.outcome()
        is_own_chat = (approval.channel, approval.conversation) == (self._channel, f"{by.id}/")
        if outcome.fault:
            await self._tell(query, with_failures(f"{approval.tool} ({id})", outcome.failures))
        elif not is_own_chat:  # There the turn's own reply says how it went.
            failures = outcome.failures if choice == "approve" else ()
            await self._tell(query, with_failures(f"{said}: {approval.tool} ({id})", failures))
        return None

    async def _acknowledge(self, query: CallbackQuery, text: str) -> None:
        with suppress(TelegramError):  # Telegram takes no answer to a press that is old.
            await self._bot.answer_callback_query(query.id, text)

    async def _tell(self, query: CallbackQuery, text: str) -> None:
        with suppress(TelegramError):
            for part in split(text):
                await send(self._bot, query.from_user.id, part)
